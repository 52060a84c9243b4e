"""A population's loss in JAX, alone or with its gradients.

A form is a way to write one network and a way to map it over the population. Under `vmap` the
first layer becomes one matrix product for the whole population.
"""

from functools import partial

from peers.jax_setup import load_jax

# Beyond this many terms a sum is slow to compile, and loses to a matrix product.
MAX_UNROLLED = 16


def row_major(activate, layers, X):
    out = X
    for i, layer in enumerate(layers):
        out = (activate(out) if i else out) @ layer[:-1] + layer[-1]
    return out


def feature_major(activate, layers, X):
    out = X
    for i, layer in enumerate(layers):
        out = layer[:-1].T @ (activate(out) if i else out) + layer[-1, :, None]
    return out


def fused(activate, layers, X):
    """Feature-major, with narrow products written out as sums, which XLA can fuse with `tanh`."""
    out = X
    for i, layer in enumerate(layers):
        out = activate(out) if i else out
        if len(out) <= MAX_UNROLLED:
            out = sum(layer[j, :, None] * out[j] for j in range(len(out)))
        elif layer.shape[1] == 1:
            out = (layer[:-1] * out).sum(axis=0, keepdims=True)
        else:
            out = layer[:-1].T @ out
        out = out + layer[-1, :, None]
    return out


def mean_loss(jax, name, outputs, y, axis):
    """`axis` is the one along which a row's outputs lie."""
    if name == "cross_entropy":
        if y.shape[axis] == 1:
            return (jax.nn.softplus(outputs) - y * outputs).mean()
        return -(y * jax.nn.log_softmax(outputs, axis)).sum(axis).mean()
    return (abs(outputs - y) if name == "mae" else (outputs - y) ** 2).mean()


def prepare(mapping, network, shape, X, y, weights, gradient=False):
    jax = load_jax()
    activate = getattr(jax.nn, shape.activation.replace("logistic", "sigmoid"))
    if network is not row_major:
        X, y = X.T.copy(), y.T.copy()

    def population_loss(weights, X, y):
        def loss(vector):
            outputs = network(activate, shape.layers(vector), X)
            return mean_loss(jax, shape.loss, outputs, y, axis=int(network is row_major))

        each = jax.value_and_grad(loss) if gradient else loss
        return jax.vmap(each)(weights) if mapping == "vmap" else jax.lax.map(each, weights)

    arrays = jax.device_put((weights, X, y))
    compiled = jax.jit(population_loss).lower(*arrays).compile()
    if gradient:
        return lambda: [each.block_until_ready() for each in compiled(*arrays)]
    return lambda: compiled(*arrays).block_until_ready()


FORMS = {
    f"jax_{mapping}_{network.__name__}": partial(prepare, mapping, network)
    for mapping in ("vmap", "map")
    for network in (row_major, feature_major, fused)
}
