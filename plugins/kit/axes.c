#include <graft/kit/infer.h>

static bool map_setting(const graft_node *node, graft_axis_map *map, const char *name)
{
    if (!graft_node_knows(node, name))
        return false;
    graft_ints axes = graft_node_ints(node, name);
    map->axes_name = name;
    for (int64_t i = 0; i < axes.count; i++) {
        if (axes.items[i] < -map->rank || axes.items[i] >= map->rank || i == GRAFT_MAX_RANK)
            return false;
        map->axes[i] = axes.items[i] < 0 ? axes.items[i] + map->rank : axes.items[i];
        map->mixed |= 1U << map->axes[i];
    }
    map->axis_count = (int32_t)axes.count;
    return axes.count > 0;
}

bool kit_map_axis(const graft_node *node, graft_axis_map *map)
{
    map->flags |= GRAFT_AXES_ONE_NUMBER;
    return map_setting(node, map, "axis") && map->axis_count == 1;
}

bool kit_map_axes(const graft_node *node, graft_axis_map *map)
{
    return map_setting(node, map, "axes");
}
