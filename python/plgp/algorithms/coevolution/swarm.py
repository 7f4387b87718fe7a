"""Particle swarms in the unit cube. This module knows nothing of programs."""

from dataclasses import dataclass

import numpy as np

from ..._support.arrays import Floats, Indices


@dataclass(frozen=True)
class Motion:
    """The constants of ``v = ω v + φp rp (p - x) + φg rg (g - x)``, ``x = x + v``.

    Attributes
    ----------
    inertia, personal_pull, group_pull : float
        ω, φp and φg.
    max_speed : float
        The longest step along any axis.
    """

    inertia: float
    personal_pull: float
    group_pull: float
    max_speed: float


class Swarm:
    """Particles that seek the lowest value of a function. Call `tell` and `move` in turns.

    Particle ``i`` belongs to group ``i % groups``, and groups ignore each other.

    Attributes
    ----------
    position, velocity : ndarray, shape (particles, dimensions)
        They start uniformly at random.
    best_position, best_value : ndarray
        The best that each particle has found.
    """

    def __init__(
        self, particles: int, dimensions: int, groups: int, motion: Motion, rng: np.random.Generator
    ) -> None:
        self.groups, self.motion, self.rng = groups, motion, rng
        self.group: Indices = np.arange(particles) % groups
        self.position: Floats = rng.random((particles, dimensions))
        self.velocity: Floats = motion.max_speed * (2 * rng.random((particles, dimensions)) - 1)
        self.best_position = self.position.copy()
        # Whole rows of one particle per group, so that one call finds every group's leader.
        self._table = np.full((-(-particles // groups), groups), np.inf)
        self.best_value = self._table.ravel()[:particles]

    def tell(self, values: Floats) -> None:
        """Take the function's value at each position. A tie goes to the newer position."""
        better = values <= self.best_value
        np.copyto(self.best_value, values, where=better)
        np.copyto(self.best_position, self.position, where=better[:, None])

    def leaders(self) -> Indices:
        """Return the particle that has found the best position of each group."""
        return self._table.argmin(axis=0) * self.groups + np.arange(self.groups)

    def move(self) -> None:
        """Take one step. A particle that meets a wall stays on it."""
        motion, x = self.motion, self.position
        rp, rg = self.rng.random((2, *x.shape))
        p = self.best_position
        g = p.take(self.leaders().take(self.group), axis=0)
        v = motion.inertia * self.velocity
        v += motion.personal_pull * rp * (p - x) + motion.group_pull * rg * (g - x)
        self.velocity = np.minimum(np.maximum(v, -motion.max_speed), motion.max_speed)
        self.position = np.minimum(np.maximum(x + self.velocity, 0.0), 1.0)  # quicker than clip
