"""Whole random models, each with its feeds. A seed decides both."""

import numpy as np

import random_motifs as m
import random_sizes as sizes
import random_ties as ties
from random_graph import BOOL, Builder, evaluate

ELEMENTWISE = [m.arithmetic, m.arithmetic, m.unary, m.binary, m.clamp, m.cast, m.choose, m.activate]
LAYOUT = [m.transpose, m.reshape, m.reshape, m.squeeze, m.expand, m.cut, m.take_apart, m.join]
LAYOUT += [m.there_and_back, m.unstack]
SUMS = [m.reduce, m.pad, m.convolve, m.convolve, m.pool, m.multiply, m.multiply]
BODIES = [m.branch, m.loop, m.call]
SIZES = [sizes.broadcast_with_input, sizes.multiply_by_input, sizes.append_to_cache]
SIZES += [sizes.resize_by_other, sizes.reshape_by_other, sizes.report_size, sizes.steer_by_size, sizes.overwrite]
ALL = [*ELEMENTWISE, *LAYOUT, *SUMS, m.normalize_batch, m.normalize_layer, *BODIES, *SIZES[:3]]
KEEPING_TIES = [*ELEMENTWISE, *LAYOUT[:7], *SUMS, m.reduce, *BODIES, *[ties.rescale] * 6, ties.compute_in_integers]
KEEPING_TIES += [ties.average, ties.size_in_floats] * 3
LARGEST = 20_000  # elements; a graph stops growing at a larger value


def grow(b, x, motifs, count):
    motif = None
    for _ in range(count):
        operand = x if b.chance(0.9) else b.pick(*b.values)
        if b.usual_count(*operand.dims) > LARGEST:
            break
        motif = motif if motif and b.chance(0.35) else b.pick(*motifs)
        x = motif(b, operand) or x
    return x


def first_input(b, dynamic):
    dims = [b.pick(1, 2, 3, 4, 4, 6) for _ in range(b.pick(1, 2, 2, 3, 3, 4, 4, 4))]
    if b.chance(0.08):
        dims[b.random.randrange(len(dims))] = b.pick(0, 130 if len(dims) < 4 else 25)
    dims = [b.add_axis() if b.chance(max(dynamic, 0.5 * (axis == 0))) else dim for axis, dim in enumerate(dims)]
    if b.chance(0.3):
        b.add_input(dims)
    return b.add_input(dims)


def feed_sizes(b, way):
    """A size for each axis. Only in the ways "empty" and "apart" may related axes differ."""
    found = {}
    free = [axis for axis, likely in b.axes.items() if not likely]
    special = b.pick(*free) if free else None
    for axis, likely in b.axes.items():
        if likely and (way not in ("empty", "apart") or b.chance(0.5)):
            found[axis] = evaluate(b.pick(*likely), found)
        elif way == "ones" or (way == "apart" and b.chance(0.4)):
            found[axis] = 1
        elif axis == special and way in ("empty", "long"):
            found[axis] = 0 if way == "empty" else b.pick(7, 10, 15, 25)
        else:
            found[axis] = 4 if way == "equal" else b.pick(2, 3, 4, 5, 6)
    return found


def feed_values(b, kind, shape):
    if kind == "normal":
        return b.numbers.standard_normal(shape, np.float32)
    if kind in ("zeros", "ones"):
        return np.full(shape, kind == "ones", np.float32)
    whole = np.floor(b.numbers.random(shape, np.float32) * b.pick(4, 16, 64) - 2)
    return np.asarray(whole / 2 if kind == "halves" else whole)


def feeds(b, has_steps):
    ways = ["any", "long", "ones", "equal"] + ["empty", "empty", "apart"] * bool(b.axes) + ["apart"] * (len(b.axes) > 2)
    plain = "whole" if has_steps else "normal"
    kinds = [plain, plain, plain, b.pick("ones", "ones", "zeros", "halves"), *[plain] * 4]
    for flags, (way, kind) in enumerate(zip(ways, kinds, strict=False)):
        found, feed = feed_sizes(b, way), {}
        for value in b.fed:
            if value.dtype == BOOL:  # Take every combination of branches.
                feed[value.name], flags = np.array(flags & 1, bool), flags >> 1
            else:
                feed[value.name] = feed_values(b, kind, [evaluate(dim, found) for dim in value.dims])
        yield feed


def random_case(seed):
    """A model and its feeds."""
    b = Builder(seed)
    theme = b.pick("any", "any", "layout", "sizes", "ties")
    x = first_input(b, dynamic=0.6 if theme == "sizes" else 0.15)
    if theme == "ties":
        b.keeps_ties = True
        for _ in range(b.pick(1, 1, 2)):
            x = grow(b, x, KEEPING_TIES, b.random.randint(0, 3))
            x = grow(b, x, [ties.rescale, ties.rescale, ties.average], b.pick(0, 1, 1))
            x = ties.read_discretely(b, grow(b, x, KEEPING_TIES, b.pick(0, 0, 1)))
        b.keeps_ties = False
        x = grow(b, x, ALL, b.pick(0, 0, 2))
    else:
        motifs = {"any": ALL, "layout": LAYOUT + ELEMENTWISE[:4], "sizes": SIZES * 3 + LAYOUT + [m.reduce]}[theme]
        x = grow(b, x, motifs, b.random.randint(2, 6 if theme == "sizes" else 9))
    model = b.finish([x, *(value for value in b.values if b.chance(0.04) and value != x)])
    return model, list(feeds(b, theme == "ties"))
