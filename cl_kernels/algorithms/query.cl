// query.cl: how a kernel reads a pipeline. The host generates
//   Item, AS_ITEM, AS_ITEM_BITS    the type of an element's value
//   StoredItem, STORE_ITEM         the same in memory, which differs for `half`
//   Pipeline                       a struct of its size, arrays and captured values
//   PIPELINE_PARAMETERS, THE_PIPELINE    those as kernel parameters, and gathered again
// and the definition of `element_at`.

// False, with `value` unchanged, if a filter drops the element.
INLINED bool element_at(const Pipeline* pipeline, ulong i, Item* value);

// Each group works on one block of elements. Arrays with an entry for each use BLOCK_INDEX.
#define BLOCK_PARAMETERS ulong first_block, uint block_items, PIPELINE_PARAMETERS
#define BLOCK_INDEX (first_block + get_group_id(0))
#define OPEN_BLOCK                                \
  const Pipeline pipeline = THE_PIPELINE;         \
  const ulong first = BLOCK_INDEX * block_items;  \
  const uint count = (uint)min((ulong)block_items, pipeline.size - first)

// A GPU takes a block a tile at a time, and each lane gets a run of neighbours from it.
#define RUN_ITEMS (ITEM_BYTES == 8 ? 8 : 16)
#define TILE_ITEMS (GROUP_ITEMS * RUN_ITEMS)
#define IN_TILE(k) PADDED_FOR(RUN_ITEMS, k)
// IN_TILE(j * GROUP_ITEMS + GROUP_LANE), in a form whose first term is a constant.
#define LANE_SLOT(j) (IN_TILE((j) * GROUP_ITEMS) + IN_TILE(GROUP_LANE))
