/* What every header of the kit needs. The kit is a static library of helpers for passes and ops, written on the ABI
 * alone. Link it with `pkg-config graft-kit`. A plugin holds its own copy, so it needs no kit at run time.
 *
 * These rules hold in all of the kit's headers unless one says otherwise.
 *   Names      Each starts with kit_ or KIT_.
 *   Ownership  Nothing is to be freed. A function borrows its arguments until it returns. A staged value belongs to its
 *              patch, and memory that a kernel is given belongs to its call.
 *   Staging    Only a function that takes a patch or a draft stages anything. As in graft/patch.h, mistakes are sticky,
 *              so a result needs no check.
 *   Threads    The kit has no state.
 */
#ifndef GRAFT_KIT_BASE_H
#define GRAFT_KIT_BASE_H

#include <graft/base.h>

/* Declares a function of the kit. No plugin exports one. */
#ifdef __cplusplus
#define KIT_API extern "C" __attribute__((visibility("hidden")))
#else
#define KIT_API extern __attribute__((visibility("hidden")))
#endif

/* KIT_ARRAY is a constant array of one or more items, and KIT_COUNT is their number, which evaluates none of them.
 * The array lasts to the end of the block in C, and to the end of the statement in C++. So do the lists below.
 * KIT_INTS is a graft_ints: KIT_INTS(0, 2, 1, 3). */
#ifdef __cplusplus
#include <initializer_list>
/* Serves KIT_COUNT, and is never defined. */
template <class... Items> char (&kit_bytes_for(Items...))[sizeof...(Items)];
#define KIT_ARRAY(type, ...) (std::initializer_list<type>{__VA_ARGS__}.begin())
#define KIT_COUNT(type, ...) static_cast<int>(sizeof(kit_bytes_for(__VA_ARGS__)))
#define KIT_INTS(...) (graft_ints{KIT_ARRAY(int64_t, __VA_ARGS__), KIT_COUNT(int64_t, __VA_ARGS__)})
#else
#define KIT_ARRAY(type, ...) ((type const[]){__VA_ARGS__})
#define KIT_COUNT(type, ...) ((int)(sizeof(KIT_ARRAY(type, __VA_ARGS__)) / sizeof(type)))
#define KIT_INTS(...) ((graft_ints){KIT_ARRAY(int64_t, __VA_ARGS__), KIT_COUNT(int64_t, __VA_ARGS__)})
#endif

/* A list of graft_dim as the two arguments `rank, dims`: kit_has_shape(x, KIT_DIMS(batch, width)). */
#define KIT_DIMS(...) KIT_COUNT(graft_dim, __VA_ARGS__), KIT_ARRAY(graft_dim, __VA_ARGS__)

#endif
