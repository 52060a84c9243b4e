"""Runs in evosax, each one compiled program (`jit` over `scan`), in float64.

The objectives are written in JAX and compiled into the loop: evosax's own are BBOB's, which cost
more. evosax has no bounds, and none are added.
"""

from functools import partial

from peers.jax_setup import load_jax
from runs import Outcome

ALGORITHMS = {"pso": "PSO", "ga": "SimpleGA"}
BOUNDS = {"rastrigin": 5.12, "sphere": 100.0}
# Random numbers are much of the cost, and which generator is faster depends on the size.
GENERATORS = ("threefry2x32", "unsafe_rbg")


def forms(case):
    if case.method not in ALGORITHMS:
        return {}
    return {f"evosax_{generator}": partial(prepare, generator) for generator in GENERATORS}


def prepare(generator, case):
    jax = load_jax()
    import evosax.algorithms
    import jax.numpy as jnp

    bound = BOUNDS[case.problem]
    optimum = jnp.linspace(-bound / 2, bound / 2, case.dim)
    algorithm = getattr(evosax.algorithms, ALGORITHMS[case.method])(
        population_size=case.pop_size, solution=jnp.zeros(case.dim)
    )
    params = algorithm.default_params

    def objective(points):
        if case.problem == "sphere":
            return ((points - optimum) ** 2).sum(axis=1)
        return (points**2 - 10 * jnp.cos(2 * jnp.pi * points) + 10).sum(axis=1)

    def generation(state, keys):
        points, state = algorithm.ask(keys[0], state, params)
        state, _ = algorithm.tell(keys[1], points, objective(points), state, params)
        return state, None

    def search(key):
        keys = jax.random.split(key, (case.generations + 1, 2))
        size = (case.pop_size, case.dim)
        points = jax.random.uniform(keys[0, 0], size, minval=-bound, maxval=bound)
        state = algorithm.init(keys[0, 1], points, objective(points), params)
        state, _ = jax.lax.scan(generation, state, keys[1:])
        return state.generation_counter, state.best_fitness, state.best_solution

    key = jax.random.key(0, impl=generator)
    compiled = jax.jit(search).lower(key).compile()

    def run():
        generations, best, _ = compiled(key)
        return Outcome((int(generations) + 1) * case.pop_size, float(best))

    return run
