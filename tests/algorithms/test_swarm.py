import numpy as np
import pytest

from plgp.algorithms.coevolution.swarm import Motion, Swarm

CONSTRICTED = Motion(inertia=0.7298, personal_pull=1.49618, group_pull=1.49618, max_speed=0.5)


class Halves:
    """A generator that always draws 0.5."""

    def random(self, shape):
        return np.full(shape, 0.5)


def test_a_step_worked_by_hand():
    swarm = Swarm(4, 1, 2, Motion(-0.3, 0.5, 0.1, 0.2), Halves())
    swarm.position = np.array([[0.1], [0.2], [0.9], [0.0]])
    swarm.tell(np.array([5.0, 1.0, 2.0, 3.0]))
    swarm.position = np.array([[0.5], [0.2], [0.0], [0.0]])
    swarm.tell(np.array([6.0, 1.0, 9.0, 3.0]))
    assert swarm.leaders().tolist() == [2, 1]
    swarm.velocity = np.array([[0.1], [-0.1], [0.0], [0.2]])
    swarm.move()
    # -0.03 + 0.25 (0.1 - 0.5) + 0.05 (0.9 - 0.5); inertia alone; 0.27, too fast; -0.06 + 0.01
    np.testing.assert_allclose(swarm.velocity.ravel(), [-0.11, 0.03, 0.2, -0.05])
    np.testing.assert_allclose(swarm.position.ravel(), [0.39, 0.23, 0.2, 0])


def test_groups_need_not_divide_the_particles():
    swarm = Swarm(5, 2, 3, CONSTRICTED, np.random.default_rng(0))
    swarm.tell(np.array([4, np.inf, np.inf, 1, 7]))
    assert swarm.leaders().tolist() == [3, 4, 2]


def sphere(x):
    return (x**2).sum(axis=1)


def rosenbrock(x):
    return (100 * (x[:, 1:] - x[:, :-1] ** 2) ** 2 + (1 - x[:, :-1]) ** 2).sum(axis=1)


def rastrigin(x):
    return (x**2 + 10 - 10 * np.cos(2 * np.pi * x)).sum(axis=1)


def ackley(x):
    bowl = np.exp(-0.2 * np.sqrt((x**2).mean(axis=1)))
    return 20 + np.e - 20 * bowl - np.exp(np.cos(2 * np.pi * x).mean(axis=1))


@pytest.mark.parametrize(
    ("function", "dimensions", "minimum"),
    [(sphere, 10, 0), (rosenbrock, 2, 1), (rastrigin, 2, 0), (ackley, 5, 0)],
)
def test_it_finds_the_minimum_of_standard_functions(function, dimensions, minimum):
    swarm = Swarm(60, dimensions, 2, CONSTRICTED, np.random.default_rng(0))
    for _ in range(300):
        swarm.tell(function(9 * swarm.position - 4))
        swarm.move()
    found = 9 * swarm.best_position[swarm.best_value.argmin()] - 4
    np.testing.assert_allclose(found, minimum, atol=0.01)
