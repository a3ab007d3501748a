// Runs several launches, its links, as one. The launch has as many work-groups as they have together. Each takes a ticket,
// which says which group of which link it is, and waits until the whole link before has finished. All lower tickets are
// held by groups that have started, so this needs no promise about how many groups run side by side, or in what order.
//
// Counters only grow, so that nothing has to reset them. Each has a line of the cache to itself.
#define COUNTER(number) (counters + (number) * 16)

typedef struct {
  uint kernel_number, group_size, first_ticket, groups, groups_before, unused;
  struct {
    ulong value;  // A number or, if it `is_slot`, the position of one of this kernel's own parameters.
    uint is_slot;
    uint ahead_bytes;  // Of a buffer, for each group to bring into the cache while it waits.
  } arguments[GROUP_SIZE];
} Link;

kernel __attribute__((reqd_work_group_size(GROUP_SIZE, 1, 1))) void chain(
    int run_number, SLOTS, global const ushort* restrict link_of, global const Link* restrict links, global ulong* counters) {
  local ulong taken, arguments[GROUP_SIZE];
  local uint ahead_bytes[GROUP_SIZE];
  const uint id = get_local_id(0);
  if (id == 0) {
    ulong before;
    asm volatile("atom.global.add.u64 %0, [%1], 1;" : "=l"(before) : "l"(COUNTER(0)) : "memory");
    taken = before;
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  const ulong round = taken / get_num_groups(0);
  const uint ticket = taken - round * get_num_groups(0), number = link_of[ticket];
  global const Link* const link = links + number;
  const uint group = ticket - link->first_ticket, group_size = link->group_size, kernel_number = link->kernel_number;
  const ulong awaited = (round + 1) * link->groups_before;

  ulong value = link->arguments[id].value;
  ahead_bytes[id] = link->arguments[id].ahead_bytes;
  if (link->arguments[id].is_slot)
    asm("{ .reg .u64 at; mov.u64 at, chain_param_0; mad.lo.u64 at, %1, 8, at; ld.param.u64 %0, [at]; }" : "=l"(value) : "l"(value));
  arguments[id] = value;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int i = 0; i < MOST_AHEAD; ++i) {
    for (uint at = id * 128; at < ahead_bytes[i]; at += GROUP_SIZE * 128)
      asm volatile("prefetch.global.L2 [%0];" ::"l"(arguments[i] + group * ahead_bytes[i] + at));
  }

  if (id >= group_size) return;
  // The kernels go here, each with its wait: see link_chain.
  asm volatile("{ .reg .u32 link_kernel, link_group, link_group_size, link_arguments; .reg .u64 link_counter, link_awaited; "
               "mov.u32 link_kernel, %0; mov.u32 link_group, %1; mov.u32 link_group_size, %2; mov.u32 link_arguments, %3; "
               "mov.u64 link_counter, %4; mov.u64 link_awaited, %5;\n//KERNELS\n}"
               ::"r"(kernel_number), "r"(group), "r"(group_size), "r"((uint)(size_t)arguments), "l"(COUNTER(number)), "l"(awaited)
               : "memory");
  barrier(CLK_LOCAL_MEM_FENCE);
  if (id == 0) asm volatile("red.release.gpu.global.add.u64 [%0], 1;" ::"l"(COUNTER(number + 1)) : "memory");
}
