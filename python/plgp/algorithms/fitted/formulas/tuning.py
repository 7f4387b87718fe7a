"""The tuning values of the formula search. Work is in estimated seconds of one core."""

OPERATORS = (
    *("+", "-", "*", "/", "square", "inv", "sqrt", "pow", "exp", "log", "sin", "cos", "tanh"),
    *("atan", "asin", "max", "<"),
)
LARGEST_SIZE, LARGEST_POWER = 60, 8

# Rows and columns

#: The search sees at most this many rows. Constants are then refitted on more.
FEWEST_ROWS, MOST_ROWS, MOST_REFITTED_ROWS = 3, 2000, 100_000
#: Of more columns than this, it sees those that correlate most with the target on some rows.
MOST_FEATURES, SCREENING_ROWS = 16, 500
MOST_TARGETS = 12
#: A column that lacks more than this share of its values is left to the table model.
MOST_MISSING = 0.1

# Noise

#: Relative noise must describe the errors in this many nats fewer than constant noise.
RELATIVE_NOISE_NATS = 1.0
#: Errors are a pattern if the signs of neighbours agree by this many standard errors.
PATTERN_SIGMAS, NEIGHBOUR_PAIRS = 3.5, 500

# Where a formula must be tame

SURROUNDING_POINTS = 192
#: A point is near the data within this share of a column's range, and this ratio to its end.
NEAR_SHARE, NEAR_RATIO = 0.1, 0.7

# The choice among formulas

#: Real errors are never quite independent, and a slight trend in them looks like a bend. So a
#: plane starts ahead of every curve by these nats for each row, up to a limit, unless its squared
#: errors are this many times the best formula's.
PLANE_NATS_PER_ROW, PLANE_NATS, PLANE_MISFIT = 0.35, 8.0, 4.0
#: Laws are short. An inexact formula pays this for the square of its nats past a usual length,
#: which grows with the rows up to a limit, and with each feature that it reads.
EXCESS_PRICE, USUAL_NATS, NATS_PER_ROW, MOST_USUAL_NATS, NATS_PER_FEATURE = (
    0.2,
    18.0,
    0.1,
    42.0,
    5.0,
)
#: A formula gets no credit for this share of the rows, the wildest, if it leaves over that share of
#: the others' variation.
WILD_SHARE, WEAK_SHARE = 0.005, 0.5
#: How many rivals of the best formula are reported, and how many others.
MOST_RIVALS, OTHER_FORMULAS = 3, 5

# Runs. A pair of chances is for errors that are a pattern, and for those that are noise.

#: The core counts work in this unit. Planning a run takes this long besides.
SECONDS_PER_UNIT, PLAN_WORK = 1.3e-9, 3e-4
#: A long search has more runs in each round, for a cluster's sake: this share of its work so far.
FEWEST_RUNS, MOST_RUNS, ROUND_SHARE = 4, 128, 0.04
#: Runs grow from round to round up to a usual work, and then stay a share of all the work so far.
FIRST_RUN_WORK, RUN_GROWTH, USUAL_RUN, RUN_SHARE, LONGEST_RUN = 0.0008, 2.0, 0.15, 0.02, 0.5
#: The rows of a run while errors are a pattern. Its criterion counts fewer, to favour short forms.
FEW_ROWS, COUNTED_ROWS = (64, 64, 64, 128), (20, 100)
#: The same once they are noise, with the share of the rows that is counted.
NOISY_ROWS, COUNTED_SHARES = (256, 512, 512, 1024, 2000), (1, 1, 0.4)
#: The rows of a run while formulas leave over this share unexplained, which may be mostly noise.
ROUGH_ROWS, ROUGH_SHARE = (64, 64, 128, 256), 0.005
#: The chances that such a run pools the rows into a few with less noise, and into how many.
POOLED_RUNS, POOLED_ROWS = (0.25, 0.7), (64, 96, 128)
SMALL_TABLE, WHOLE_TABLE_RUNS = 300, 0.7
#: A run's library has this many values for each second of its work, within these sizes.
LIBRARY_CELLS, LIBRARY_SIZES = 3e6, (60, 3000)
#: The share of a run that goes to enumeration, and the most expressions in one: in a usual run,
#: and for each second of a short one.
REGROWTH_SHARES = (0.3, 0.5, 0.7)
MOST_EXPRESSIONS, EXPRESSION_RATE = 5000, 2e5
#: The chances that a run starts from the front too, and from a plane.
WARM_STARTS, PLANE_RUNS = (0.33, 0.6), 0.3
#: The chances that it fits a transform of the target, and that it draws its noise at random.
TRANSFORMED_RUNS, OTHER_NOISE_RUNS = (0.25, 0.15), 0.6
#: The chance that relative errors are shares of a power law and not logarithms, for a target of
#: one sign and of both. The power law counts for one of these shares beside the target itself.
ENVELOPE_RUNS, ENVELOPE_SHARES = (0.25, 0.6), (0.3, 3.0)

# A narrow grammar has fewer ways to imitate a formula, and so to hide it. Each run draws its own.

#: The chance that it reads only the features of the best formula so far, and the same while that
#: leaves a strong pattern.
NARROW_RUNS = 0.6, 0.3
#: It keeps no formula longer than one of these, in nats.
LONGEST = (55, 70, 90, 110)
FAMILIES = (
    (("exp",), 0.65),
    (("sin", "cos"), 0.6),
    (("log",), 0.5),
    (("tanh", "atan", "asin"), 0.35),
    (("ramp", "step"), 0.35),
)
REAL_POWER_RUNS, NESTING_RUNS = 0.6, 0.25
#: Any function can imitate a curve of one column, so this share of its runs have just one family.
ONE_FAMILY_RUNS = 0.5
#: The most dimensionless groups that libraries draw on.
MOST_GROUPS = 40

# When a search ends

#: The most work, and the share of it for a target of one column.
MOST_WORK, CURVE_SHARE = 9.0, 0.5
#: A formula that leaves only noise stands after this much work without a clear gain, for each nat
#: of its length and these few more.
PATIENCE, PATIENCE_NATS, CLEAR_GAIN = 0.011, 14.0, 1.0
#: It is this many times as much if what is left is so small that it may be misfit.
PRECISE_PATIENCE = 3.0
#: A curve that is longer than this may be an imitation, and must stand longer in proportion.
PLAIN_CURVE_NATS = 13.0
#: The same for an exact formula, for each nat past those of a short one. A shorter form may exist.
EXACT_PATIENCE, SHORT_NATS = 0.01, 24.0

# Templates

MOST_CONSTANTS, MOST_INPUTS = 32, 64
#: The starting values drawn for each constant, the spreads of their logarithms, and their signs.
STARTS, START_SPREADS, NEGATIVE_STARTS = 128, (0.3, 1.0, 1.0, 2.0, 4.0), 0.35
#: With only constants to fit: the work of a run, without a gain for each constant, and in all.
CURVE_FIT_RUN, CURVE_FIT_PATIENCE, CURVE_FIT_WORK = 0.012, 0.03, 0.5

# The final fit

FINAL_STEPS, FOLD_STEPS, REWEIGHTINGS = 100, 15, 3
#: A direction of the constants is undetermined if it moves the fit this much less than the others.
WEAKEST_DIRECTION = 1e-10
#: A printed constant has this many digits past the first that its error makes doubtful.
SPARE_DIGITS = 1.5
#: A fit that was exact on the searched rows still is if its errors on all are under this share.
EXACT_SCATTER = 1e-9

# Formulas or the table model

#: The work that formulas get once some model leaves under this share of the variance unexplained.
WORK_BY_UNEXPLAINED = ((2e-4, float("inf")), (0.004, 0.18), (0.02, 0.09), (0.25, 0.02))
#: The same on a table of a few numeric columns, in most of which this share of values differ.
WORK_IF_CONTINUOUS = ((0.004, float("inf")), (0.08, 1.5), (0.25, 0.4))
CONTINUOUS_COLUMNS, CONTINUOUS_SHARE = 12, 0.45
#: The work that they get on any table, as a share of the table model's, once it pays for a round.
LEAST_SHARE, ROUND_WORK = 0.03, 0.015
#: The work that they get while a formula is the best model or nearly so, and on a table that is
#: like a laboratory's: of very few columns, or of few columns and rows.
LEADING_WORK = 1.6
CURVE_COLUMNS, LABORATORY_COLUMNS, LABORATORY_ROWS = 1, 4, 300
#: On so few rows, a constant with the shortest description overrules the table model.
TINY_ROWS = 30
#: Under a time limit, the share that they get afterwards if a formula is likely.
LIKELY_SHARE = 0.9
#: A formula is not even scored if it leaves this many times as much unexplained as the table model.
HOPELESS = 1.5
#: On more rows than this, it must come this close to be given more work.
MANY_ROWS, CLOSE = 4000, 1.15
#: The nats that a table model counts for besides its cross-validated errors: in any case, and
#: divided by the columns, since a law is likelier among few: once, and for each of its first terms.
TABLE_NATS, FEW_COLUMNS_NATS, TERM_NATS, PRICED_TERMS = 3.0, 12.0, 4.0, 20
#: No table model is tried beside a formula that leaves under the first share unexplained, or under
#: the second as noise.
NEGLIGIBLE_SHARE, SLIGHT_NOISE = 1e-7, 0.004
#: A model is called an approximation only if it leaves under this share unexplained.
NEARLY_EXACT = 0.02
