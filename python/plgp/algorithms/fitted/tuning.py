"""The tuning values of `FittedPLGP`. Those of tables were chosen by cross-validation."""

from typing import NamedTuple

# Validation

FOLDS = 5
#: As many folds take a turn as it takes to have validated on this many rows.
ENOUGH_VALIDATION_ROWS = 1200
#: A table counts as no more than this many times its rows of rare classes, or of extreme targets.
RARE_ROW_WORTH = 10
#: Extreme targets ask for no more turns than validate on this many rows.
AMPLE_VALIDATION_ROWS = 5000
#: Past this many rows, one fold fewer is enough too.
FEW_ROWS = 500
#: A rule that holds for one row in 30,000 needs a few rows that validate it.
MOST_VALIDATION_ROWS, MOST_REPORTED_ROWS = 200_000, 10_000
#: The rounds without progress after which growth ends, if its model has or has not overgrown:
#: become this many times as large as the best, and worse by this share of the loss at stake.
PATIENCE, LONG_PATIENCE = 2, 7
OVERGROWTH, OVERFIT = 1.5, 0.02
#: The same, before weak products are let in.
WARY_PATIENCE = 3
#: Sizes up to about this are all equally easy to read.
SMALL_SIZE = 30
#: A model pays this times the root of its size, as a share of the loss that it leaves or removes.
SIZE_PRICE = 0.0012
#: Nobody reads all of a model past this size, so from there the price grows as this power.
LARGE_SIZE, LARGE_POWER = 4000, 0.12
#: It pays only this share of that where the user has capped its size.
CAPPED_PRICE = 0.1
#: A round counts as progress if it lowers the cost by this share of the same.
LEAST_GAIN = 0.001
#: A model must beat the constant by this many times what one free number gains by chance.
SIGNIFICANCE = 2.0
#: Validation is noisy, so each of a regression's first pieces must gain this much of the same
#: besides, and each of any model's first evolved terms, which are hard to read, this much.
PIECE_SIGNIFICANCE, PRICED_PIECES = 0.5, 40
EVOLVED_SIGNIFICANCE, PRICED_EVOLVED_TERMS = 5.0, 4
#: Once nearly every row is classified right, more confidence is not worth more terms.
NEGLIGIBLE_LOG_LOSS = 0.1
#: Under this share of the constant's loss, float32 leaves nothing to gain.
NEGLIGIBLE_SHARE = 1e-7
#: Growth ends after so much work, in estimated seconds of one core, on a table of so many rows.
WORK_ROWS, WORK = (8000, 30_000), (1.6, 2.7)
#: A large table gets at least this much for each value.
WORK_PER_VALUE = 5.5e-7
#: A narrower table counts as having this many columns.
TYPICAL_COLUMNS = 20

# The penalty path. A term's strength is its gradient over its spread, in the units of the penalty.

#: What the penalty is multiplied by in each round, once it is near the noise and far above it.
SLOW_DECAY, FAST_DECAY = 0.88, 0.7
#: Those two heights, in standard errors.
NEAR_NOISE, FAR_ABOVE_NOISE = 3.0, 10.0
#: After growth, each round multiplies the price of a term by this.
PRUNING_STEP = 2.5
#: On noisy rows many small terms do better than a few, so a model that leaves over this share of
#: the loss is pruned only if it has that many terms.
NOISY_SHARE, FEWEST_PRUNED_TERMS = 0.15, 40
#: The penalty falls no lower than this many standard errors.
LOWEST_PENALTY = 0.7
#: The most that few rows add to the ridge.
MOST_RIDGE = 0.04
#: Each term's spread counts as if this many more rows had varied, which guards against rare rules.
PRIOR_ROWS = 1.0
#: Squared errors with heavy tails add a ridge: a row for each so much kurtosis, up to so many rows.
KURTOSIS_PER_ROW, MOST_WILD_ROWS = 15.0, 10.0
#: The power of the noise on a term's rows, relative to that on all, by which its penalty grows.
ROBUSTNESS = 0.5
#: Multiples of the penalty. The more ways there are to choose a kind of piece, the more it pays.
LINE_COST, HINGE_COST, RAMP_COST, STEP_COST, LEVEL_COST = 0.35, 0.9, 1.0, 1.05, 1.0
TABLE_COST, CLASS_LINE_COST = 0.35, 0.13
#: What each further piece multiplies the penalty by.
PIECE_COST = 1.15
#: What a product pays before that, however cheap its pieces are.
LEAST_PRODUCT_COST = 0.85
#: Among the many products, chance alone gives some of this many standard errors. None that is
#: weaker joins until simple terms have stopped paying, or enough products have passed it.
CHANCE_PRODUCTS = 3.3
#: The final model has the terms of every fold to choose from, and so pays a little more.
FINAL_PENALTY = 1.08
#: It has at most this many times the terms of the models that were validated, and two more.
FINAL_GROWTH = 1.2
#: If its loss is higher than theirs by this share, or by `OVERFIT`, it keeps their terms instead.
MOST_SLACK = 0.2
#: The terms of a program that a fit starts from.
INITIAL_COST = 0.05
#: A model has at most one term for this many rows.
ROWS_PER_TERM = 3
MOST_TERMS = 2000

# The solver

SWEEPS, FEWEST_SWEEPS, TOLERANCE = 30, 6, 3e-4
#: The steps of L-BFGS in a round, for a loss that Newton's step does not settle.
REFINEMENTS = 5
#: They end once one gains less than this share of the loss.
SETTLED = 1e-3

# Plain terms

MOST_PIECES = 3
#: Histograms see at most about this many values, and this many columns, in a round.
SAMPLE_CELLS, MOST_COLUMNS = 4_000_000, 96
KNOTS, GUIDE_ROWS = 32, 192
#: Groups of sixteen parent terms in a round.
PARENT_GROUPS = 2
#: How many of them are terms of the model less a piece, for which a better piece is sought.
REVISIONS = 10
#: The chance that such a piece should stand for all the terms on the same columns.
MERGING = 0.2
#: The chances that a parent is a random piece, lacks a piece of its term, or has one reversed.
RANDOM_PARENTS, SHORTENED_PARENTS, REVERSED_PARENTS = 0.15, 0.4, 0.3
#: A round tries this many candidates, and this share of the model's terms more.
FEWEST_CANDIDATES, CANDIDATE_SHARE = 16, 0.25
#: What a candidate's strength is multiplied by for each better one on the same column or parent.
CROWDING = 0.96
#: Half of the histograms follow a gradient that is clipped at this quantile, to ignore outliers.
CLIPPED_QUANTILE = 0.995
#: The tables of categories that are proposed in a round, and the share that is refitted.
NEW_TABLES, REFITTED_TABLES = 6, 0.5
#: The level of unseen categories is shrunk by this many more rows.
UNSEEN_PRIOR_ROWS = 30.0

# Evolved terms

OPERATORS = ("+", "-", "*", "min", "max", "abs", "tanh", "aq", "square", "sin")
LONGEST_EVOLVED = 12
EVOLUTION_ROWS = 1024
SURVIVORS, KEPT = 12, 2
FIRST_POPULATIONS, MOST_POPULATIONS = 2, 16
#: The most terms that are projected out of a candidate before it is scored.
PROJECTED_TERMS = 128
#: The ridge of a candidate's score, as a share of its variance.
EVOLVED_RIDGE = 0.03
#: A candidate that rests on this many rows has its score halved.
FEWEST_ROWS = 8.0
#: What a term costs besides its instructions, when candidates of different sizes compete.
OVERHEAD = 30.0


class Style(NamedTuple):
    """The tuning values that differ between kinds of table."""

    #: The share of the penalty that shrinks weights. The rest is a price for being in the model.
    lasso_share: float = 0.66
    #: How fast a term is freed from shrinkage as its effect passes the penalty.
    relaxation: float = 0.05
    #: The ridge, as a share of a term's variance: this, plus the table's share of so many rows.
    ridge: float = 0.002
    ridge_rows: float = 25.0
    #: It is halved for a term whose effect is this many times the penalty.
    ridge_reach: float = 10.0
    #: How many strong products show that a table has weak ones too.
    many_products: int = 8
    #: An evolved term's multiple of the penalty.
    evolved_cost: float = 1.4
    #: It pays only for the share of itself that the model lacks, but for no less than this.
    least_novelty: float = 1.0
    #: The fewest populations in a round, on average, and the candidates of each.
    populations: float = 0.2
    candidates: int = 200
    #: The chance that a round breeds replacements for evolved terms.
    rebreeding: float = 0.0
    #: Multiplies the penalty of plain terms other than lines and tables.
    plain_cost: float = 1.0
    #: Multiplies that of products.
    product_cost: float = 1.0


STYLES = {
    "plain": Style(),
    # Many classes are told apart best by many small weights on oblique terms.
    "classes": Style(
        relaxation=0,
        ridge=0.07,
        ridge_reach=100,
        lasso_share=0.35,
        many_products=3,
        evolved_cost=1,
        least_novelty=0.3,
        populations=2,
    ),
    # Polishing shrinks next to nothing, so that one term in the right place beats several near it.
    "polished": Style(
        lasso_share=0, relaxation=0, ridge=1e-5, ridge_rows=1, populations=0, product_cost=1.4
    ),
    # A second path for a table with little noise, where one curve can replace dozens of ramps.
    "smooth": Style(
        lasso_share=0.2,
        relaxation=1,
        ridge=1e-5,
        ridge_rows=0,
        evolved_cost=1,
        least_novelty=0.1,
        populations=3,
        candidates=500,
        rebreeding=0.7,
        plain_cost=3,
    ),
}
#: A second path for many classes has no evolved terms, if the first has no more terms than this.
READABLE_TERMS = 20
STYLES["plain classes"] = STYLES["classes"]._replace(populations=0, ridge=0.02, ridge_rows=0)
#: A smooth path follows if a model of at least so many terms leaves under this share of the loss.
SMOOTH_TERMS, SMOOTH_SHARE = 15, 0.012

# Polishing

#: A regression is polished if it has up to this many terms, and leaves under this share of the
#: loss. On classes and on weak signals, shrunken terms do better.
MOST_POLISHED_TERMS, POLISHED_SHARE = 30, 0.75
#: The most rounds, those without progress, and those of the final model.
POLISHING_ROUNDS, POLISHING_PATIENCE, FINAL_POLISHING_ROUNDS = 8, 3, 3
#: The penalty in standard errors, the same where the user has capped the size, and the pruning.
POLISHING_PENALTY, CAPPED_POLISHING_PENALTY, POLISHING_PRUNING = 3.2, 2.0, 1.2
#: A round tries this many neighbours, and visits each term up to this many times.
NEIGHBOURS, NEIGHBOUR_TURNS = 48, 3
#: A knot moves past between these shares of the rows.
SHIFTS = 0.002, 0.4

# Trends

#: The share of the rows, at one end of a column, over which a trend must have held.
TREND_ROWS = 0.2
#: The share of the rows that must lie in the outermost quarter of the column's range.
EDGE_ROWS = 0.01

# The schedule

#: Under a time limit, a row is reckoned to take this long for each feature and output.
SECONDS_PER_VALUE = 2e-8
FEWEST_TIMED_ROWS = 4000
#: The final fit takes about as long as this many rounds.
FINAL_ROUNDS = 2.5
#: The front has up to this many table models for each factor of e in size.
FRONT_BANDS = 2.5
