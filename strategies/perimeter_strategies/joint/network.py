"""A small network that says what the answers at all other locations imply for each location.

Each location turns its answers into a message, and hears the others' messages through learned weights, twice over.
The output rests on what a location has heard and not on its own answers, which Bayes' rule then adds exactly.
Arrays are [test, location, channel].
"""

from dataclasses import dataclass

import numpy as np

from perimeter_strategies.joint.observers import Array, Indices

Arrays = dict[str, Array]
ROUTES = 8  # ways of weighing the other locations, such as by nearness or by hemifield


def _rows(values: Array) -> Array:
    return values.reshape(-1, values.shape[-1])


@dataclass(frozen=True)
class Dense:
    name: str
    sources: tuple[str, ...]
    width: int
    rectified: bool = True

    def forward(self, weights: Arrays, values: Arrays) -> Array:
        joined = values[f"{self.name} input"] = np.concatenate([values[source] for source in self.sources], axis=-1)
        result = _rows(joined) @ weights[self.name]
        result += weights[f"{self.name} bias"]
        if self.rectified:
            np.maximum(result, 0, out=result)
        return result.reshape(*joined.shape[:2], -1)

    def backward(self, weights: Arrays, values: Arrays, slope: Array, gradients: Arrays) -> Arrays:
        rows = _rows(slope * (values[self.name] > 0) if self.rectified else slope)
        gradients[self.name] = _rows(values[f"{self.name} input"]).T @ rows
        gradients[f"{self.name} bias"] = np.ones(len(rows), np.float32) @ rows
        ends = np.cumsum([values[source].shape[-1] for source in self.sources])
        parts = np.split(weights[self.name], ends[:-1])
        return {
            source: (rows @ part.T).reshape(values[source].shape)
            for source, part in zip(self.sources, parts, strict=True)
        }


@dataclass(frozen=True)
class Hear:
    """Its weights are [listener, route, speaker], and zero from a location to itself."""

    name: str
    source: str

    def forward(self, weights: Arrays, values: Arrays) -> Array:
        messages = values[self.source]
        spoken = weights["pooling"] @ messages if "pooling" in weights else messages
        return (_rows(weights[self.name]) @ spoken).reshape(*messages.shape[:2], -1)

    def backward(self, weights: Arrays, values: Arrays, slope: Array, gradients: Arrays) -> Arrays:
        messages, routes = values[self.source], weights[self.name]
        slope = slope.reshape(len(messages), -1, messages.shape[-1])
        gradient = np.tensordot(slope, messages, axes=([0, 2], [0, 2])).reshape(routes.shape)
        gradients[self.name] = gradient * (1 - np.eye(len(routes), dtype=np.float32))[:, None]
        return {self.source: _rows(routes).T @ slope}


@dataclass(frozen=True)
class Place:
    """What is learned about each location as such."""

    name: str

    def forward(self, weights: Arrays, values: Arrays) -> Array:
        return np.broadcast_to(weights[self.name], (len(values["given"]), *weights[self.name].shape))

    def backward(self, weights: Arrays, values: Arrays, slope: Array, gradients: Arrays) -> Arrays:
        gradients[self.name] = slope.sum(axis=0)
        return {}


LAYERS = (
    Place("place"),
    Dense("own", ("answers", "given", "place"), 48),
    Dense("message", ("own",), 10, rectified=False),
    Hear("heard", "message"),
    Dense("informed", ("own", "heard"), 48),
    Dense("reply", ("informed",), 8, rectified=False),
    Hear("heard again", "reply"),
    Dense("context", ("heard", "heard again", "given", "place"), 96),
    Dense("summary", ("context",), 64),
    Dense("output", ("summary", "given"), 49, rectified=False),
)
ROUTE_NAMES = frozenset(layer.name for layer in LAYERS if isinstance(layer, Hear))


def forward(weights: Arrays, answers: Array, given: Array) -> Arrays:
    """Every layer's values, by name."""
    values = {"answers": answers, "given": given}
    for layer in LAYERS:
        values[layer.name] = layer.forward(weights, values)
    return values


def backward(weights: Arrays, values: Arrays, output_slope: Array) -> Arrays:
    """The gradient of a loss for each weight, from its slope at the output."""
    slopes = {"output": output_slope}
    gradients: Arrays = {}
    for layer in reversed(LAYERS):
        for source, slope in layer.backward(weights, values, slopes[layer.name], gradients).items():
            slopes[source] = slopes[source] + slope if source in slopes else slope
    return gradients


def for_cells(weights: Arrays, cells: Indices) -> Arrays:
    """Weights for points that each stand in for one of the network's locations, and speak for it as their mean."""
    members = cells == np.arange(cells.max() + 1)[:, None]
    pooling = (members / members.sum(axis=1, keepdims=True)).astype(np.float32)
    by_cell = {layer.name: weights[layer.name][cells] for layer in LAYERS if not isinstance(layer, Dense)}
    return weights | by_cell | {"pooling": pooling}


def initial_weights(points_deg: Array, widths: dict[str, int], rng: np.random.Generator) -> Arrays:
    """Random, except that places and routes start from the pattern's geometry. `widths` are the inputs'."""
    weights: Arrays = {}
    widths = dict(widths)
    for layer in LAYERS:
        match layer:
            case Place():
                weights[layer.name] = _geometric_places(points_deg)
                widths[layer.name] = weights[layer.name].shape[1]
            case Hear():
                weights[layer.name] = _geometric_routes(points_deg)
                widths[layer.name] = ROUTES * widths[layer.source]
            case Dense():
                inputs = sum(widths[source] for source in layer.sources)
                gain = 0.1 if layer is LAYERS[-1] else 1 + layer.rectified
                weights[layer.name] = rng.normal(0, np.sqrt(gain / inputs), (inputs, layer.width)).astype(np.float32)
                weights[f"{layer.name} bias"] = np.zeros(layer.width, np.float32)
                widths[layer.name] = layer.width
    return weights


def _geometric_places(points_deg: Array) -> Array:
    x, y = (points_deg / np.abs(points_deg).max()).T
    radius = np.hypot(x, y)
    return np.stack([x, y, abs(x), abs(y), radius, radius**2, x * y, x * abs(y)], axis=1)


def _geometric_routes(points_deg: Array) -> Array:
    x, y = points_deg.T
    apart = np.hypot(x - x[:, None], y - y[:, None])
    itself = np.eye(len(x), dtype=bool)
    spacing = np.median(np.where(itself, np.inf, apart).min(axis=1))
    radius = np.hypot(x, y)
    same_half, same_side = (y > 0) == (y[:, None] > 0), (x > 0) == (x[:, None] > 0)

    def near(distance_deg: Array, spacings: float) -> Array:
        return np.asarray(np.exp(-0.5 * (distance_deg / (spacings * spacing)) ** 2))

    routes = (
        np.stack(
            [
                near(apart, 0.7),
                near(apart, 1.2) * same_half,
                near(apart, 3) * same_half * near(radius - radius[:, None], 0.6),
                near(apart, 2.5) * same_half * same_side,
                same_half,
                same_side,
                near(np.hypot(x - x[:, None], y + y[:, None]), 1),
                np.ones_like(apart),
            ],
            axis=1,
        )
        * ~itself[:, None]
    )
    return np.asarray(routes / (routes.sum(axis=2, keepdims=True) + 1e-6), np.float32)
