"""The building blocks of the built-in optimizers, for use in your own.

Most are kernels, which both Python and other kernels can call. They do not check their indices.

Examples
--------
A whole optimizer, in which each member moves to a random point unless that is worse:

>>> ops = sf.operators
>>> def ask(swarm, batch):
...     if not swarm.rounds:
...         return ops.first_points(swarm, batch)
...     ops.scatter(batch, batch.points)
...     return len(batch.points)
>>> method = sf.Optimizer(ops.SwarmOptions, ops.Swarm.init, ask, ops.take_better)
>>> sf.minimize(lambda x: x @ x, [(-5, 5)] * 2, method, max_iter=10, seed=0).nfev
300
"""

from swarmfit.compiled.linalg import squared_distance as squared_distance
from swarmfit.compiled.random import fill_levy as fill_levy
from swarmfit.engine.contract import best_row as best_row
from swarmfit.engine.variants import Members as Members
from swarmfit.engine.variants import embed as embed
from swarmfit.engine.wrapping import Embedded as Embedded
from swarmfit.engine.wrapping import ask_at as ask_at
from swarmfit.engine.wrapping import ask_inner as ask_inner
from swarmfit.engine.wrapping import show_inner as show_inner
from swarmfit.engine.wrapping import tell_at as tell_at
from swarmfit.engine.wrapping import tell_inner as tell_inner
from swarmfit.optimizers.operators.breeding import Breeding as Breeding
from swarmfit.optimizers.operators.breeding import GeneticOptions as GeneticOptions
from swarmfit.optimizers.operators.breeding import breeding as breeding
from swarmfit.optimizers.operators.breeding import make_children as make_children
from swarmfit.optimizers.operators.leaders import Leaders as Leaders
from swarmfit.optimizers.operators.leaders import choose_leaders as choose_leaders
from swarmfit.optimizers.operators.leaders import encircle as encircle
from swarmfit.optimizers.operators.leaders import new_leaders as new_leaders
from swarmfit.optimizers.operators.leaders import offer_leader as offer_leader
from swarmfit.optimizers.operators.shade import Shade as Shade
from swarmfit.optimizers.operators.shade import breed as breed
from swarmfit.optimizers.operators.shade import draw_parameters as draw_parameters
from swarmfit.optimizers.operators.shade import new_shade as new_shade
from swarmfit.optimizers.operators.shade import remember as remember
from swarmfit.optimizers.operators.shade import select as select
from swarmfit.optimizers.operators.shade import shrink as shrink
from swarmfit.optimizers.operators.shade import sort_members as sort_members
from swarmfit.optimizers.operators.swarm import Swarm as Swarm
from swarmfit.optimizers.operators.swarm import SwarmOptions as SwarmOptions
from swarmfit.optimizers.operators.swarm import fill_losses as fill_losses
from swarmfit.optimizers.operators.swarm import fill_mean as fill_mean
from swarmfit.optimizers.operators.swarm import fill_permutation as fill_permutation
from swarmfit.optimizers.operators.swarm import first_points as first_points
from swarmfit.optimizers.operators.swarm import merge as merge
from swarmfit.optimizers.operators.swarm import note_best as note_best
from swarmfit.optimizers.operators.swarm import roulette as roulette
from swarmfit.optimizers.operators.swarm import share as share
from swarmfit.optimizers.operators.swarm import show_members as show_members
from swarmfit.optimizers.operators.swarm import take as take
from swarmfit.optimizers.operators.swarm import take_all as take_all
from swarmfit.optimizers.operators.swarm import take_best as take_best
from swarmfit.optimizers.operators.swarm import take_better as take_better
from swarmfit.optimizers.operators.variation import binomial_crossover as binomial_crossover
from swarmfit.optimizers.operators.variation import cauchy as cauchy
from swarmfit.optimizers.operators.variation import distinct_index as distinct_index
from swarmfit.optimizers.operators.variation import polynomial_mutation as polynomial_mutation
from swarmfit.optimizers.operators.variation import sbx_crossover as sbx_crossover
from swarmfit.optimizers.operators.variation import scatter as scatter
from swarmfit.optimizers.operators.variation import tournament as tournament
from swarmfit.optimizers.pareto.directions import directions as directions
from swarmfit.optimizers.pareto.dominance import crowding_distances as crowding_distances
from swarmfit.optimizers.pareto.dominance import front_at as front_at
from swarmfit.optimizers.pareto.dominance import sort_fronts as sort_fronts
from swarmfit.optimizers.pareto.pool import Pool as Pool
from swarmfit.optimizers.pareto.pool import admit as admit
from swarmfit.optimizers.pareto.pool import first_members as first_members
from swarmfit.optimizers.pareto.pool import is_no_worse as is_no_worse
from swarmfit.optimizers.pareto.pool import keep_least_crowded as keep_least_crowded
from swarmfit.optimizers.pareto.pool import new_pool as new_pool
from swarmfit.optimizers.pareto.pool import ranked as ranked
from swarmfit.optimizers.pareto.pool import replace_member as replace_member
from swarmfit.optimizers.pareto.pool import show_pool as show_pool
from swarmfit.optimizers.pareto.pool import survive as survive
from swarmfit.optimizers.pareto.pool import tournaments as tournaments
