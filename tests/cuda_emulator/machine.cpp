// Runs a grid, one block at a time. Each thread of the block is a fiber.
//
// A warp runs as far as it can before the next one starts, which makes a missing barrier show.
// The order of blocks, warps and lanes is reversed on every other launch of a kernel, so that a
// race shows as different bits from two runs.

#include "machine.h"

#include <sys/mman.h>

#include <cstdarg>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <vector>

dim3 threadIdx, blockIdx, blockDim, gridDim;

// Saves the callee-saved registers of x86-64 on this stack, and resumes another stack.
extern "C" void switch_stack(void** save, void* resume);
asm(R"(
  .text
  .hidden switch_stack
  .globl switch_stack
switch_stack:
  push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15
  mov %rsp, (%rdi)
  mov %rsi, %rsp
  pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp
  ret
)");

namespace machine {

unsigned char* dynamic_shared;
int lane;

namespace {

constexpr int kMaxThreads = 1024, kLanes = 32, kSavedRegisters = 6;
constexpr size_t kStackBytes = (256 << 10) + 4096 + 192;  // uneven, to spread over the cache
constexpr size_t kMaxStaticShared = 48 << 10, kSharedArena = 256 << 10, kPage = 4096;
constexpr int kPoison = 0xff;  // NaN in every floating format

struct Thread {
  void* stack;
  dim3 index;
  unsigned waits_for;  // the mask of its collective
  WarpAction action;
  std::vector<Deferred> queues[2];  // an empty entry ends each group
};

// Sets of lanes.
struct Warp {
  unsigned alive, runnable, in_collective;
  void* operands[kLanes];
};

Thread threads[kMaxThreads];
Warp warps[kMaxThreads / kLanes];
Thread* thread;
Warp* warp;
const Launch* current;
void* scheduler;
bool reversed;
int votes, last_votes;
size_t dynamic_bytes;
char error[512];

char* map(size_t bytes) {
  const int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
  return static_cast<char*>(mmap(nullptr, bytes, PROT_READ | PROT_WRITE, flags, -1, 0));
}

// Leaves the stack at `save` for a lane of this warp that can run, or else for the scheduler.
void run_next(void** save) {
  if (!warp->runnable) return switch_stack(save, scheduler);
  lane = reversed ? 31 - __builtin_clz(warp->runnable) : __builtin_ctz(warp->runnable);
  thread = &threads[(warp - warps) * kLanes + lane];
  threadIdx = thread->index;
  if (save != &thread->stack) switch_stack(save, thread->stack);
}

void suspend() {
  warp->runnable &= ~(1u << lane);
  run_next(&thread->stack);
}

// Completes the collective over `mask` if all of its lanes that are alive have arrived.
void try_collective(unsigned mask, WarpAction action) {
  const unsigned members = mask & warp->alive;
  if ((warp->in_collective & members) != members) return;
  void* operands[kLanes];
  for (int i = 0; i < kLanes; ++i) {
    const Thread& member = threads[(warp - warps) * kLanes + i];
    operands[i] = members >> i & 1 ? warp->operands[i] : nullptr;
    if (members >> i & 1 && (member.waits_for != mask || member.action != action)) return;
  }
  if (action) action(operands);
  warp->in_collective &= ~members;
  warp->runnable |= members;
}

void thread_main() {
  current->body(current->parameters);
  warp->alive &= ~(1u << lane);
  if (warp->in_collective) {  // they may have been waiting for this lane alone
    const Thread& waiter = threads[(warp - warps) * kLanes + __builtin_ctz(warp->in_collective)];
    try_collective(waiter.waits_for, waiter.action);
  }
  suspend();
}

void start_threads(int count) {
  static char* const stacks = map(kStackBytes * kMaxThreads);
  memset(warps, 0, sizeof(Warp) * ((count + kLanes - 1) / kLanes));
  for (int i = 0; i < count; ++i) {
    // As if thread_main had just been called, with the stack aligned as the ABI wants.
    void** top = reinterpret_cast<void**>(stacks + kStackBytes * (i + 1)) - 2;
    top[0] = reinterpret_cast<void*>(thread_main);
    top[1] = nullptr;
    threads[i].stack = top - kSavedRegisters;
    for (auto& queue : threads[i].queues) queue.clear();
    warps[i / kLanes].alive |= 1u << i % kLanes;
  }
}

void run_block(int count) {
  memset(current->static_shared, kPoison, current->static_shared_end - current->static_shared);
  memset(dynamic_shared, kPoison, dynamic_bytes);
  start_threads(count);
  const int warp_count = (count + kLanes - 1) / kLanes;
  for (bool any_alive = true; any_alive;) {  // from one barrier to the next
    any_alive = false;
    last_votes = votes;
    votes = 0;
    for (int i = 0; i < warp_count; ++i) {
      warp = &warps[reversed ? warp_count - 1 - i : i];
      warp->runnable = warp->alive;
      if (warp->alive) run_next(&scheduler);
      if (!error[0] && warp->in_collective) {
        snprintf(error, sizeof error,
                 "deadlock: lanes %08x of warp %d wait for lanes that diverged",
                 warp->in_collective, int(warp - warps));
      }
      if (error[0]) return;
      any_alive |= warp->alive != 0;
    }
  }
}

dim3 unravel(uint64_t index, dim3 size) {
  return {unsigned(index % size.x), unsigned(index / size.x % size.y),
          unsigned(index / size.x / size.y)};
}

// Dynamic shared memory ends just before an unmapped page.
void place_dynamic_shared(size_t bytes) {
  static char* const arena = map(kSharedArena + kPage);
  mprotect(arena + kSharedArena, kPage, PROT_NONE);
  dynamic_bytes = bytes;
  dynamic_shared =
      reinterpret_cast<unsigned char*>(arena) + ((kSharedArena - bytes) & ~size_t(127));
}

}  // namespace

const char* run(const Launch& launch) {
  const int* sizes = launch.sizes;
  current = &launch;
  error[0] = 0;
  reversed = sizes[8];
  gridDim = {unsigned(sizes[0]), unsigned(sizes[1]), unsigned(sizes[2])};
  blockDim = {unsigned(sizes[3]), unsigned(sizes[4]), unsigned(sizes[5])};
  // The linker pads the end of .bss to 8 bytes, even when a kernel has nothing there.
  const size_t static_bytes = (launch.static_shared_end - launch.static_shared) / 8 * 8;
  if (static_bytes > kMaxStaticShared || static_bytes + sizes[6] > size_t(sizes[7])) {
    snprintf(error, sizeof error, "too much shared memory: %zu static and %d dynamic bytes",
             static_bytes, sizes[6]);
    return error;
  }
  place_dynamic_shared(sizes[6]);
  const int count = sizes[3] * sizes[4] * sizes[5];
  for (int i = 0; i < count; ++i) threads[i].index = unravel(i, blockDim);
  const uint64_t blocks = uint64_t(gridDim.x) * gridDim.y * gridDim.z;
  for (uint64_t i = 0; i < blocks && !error[0]; ++i) {
    blockIdx = unravel(reversed ? blocks - 1 - i : i, gridDim);
    run_block(count);
  }
  return error[0] ? error : nullptr;
}

void fail(const char* format, ...) {
  const int used = snprintf(error, sizeof error, "block (%u, %u, %u), thread %d: ", blockIdx.x,
                            blockIdx.y, blockIdx.z, int(thread - threads));
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(error + used, sizeof error - used, format, arguments);
  va_end(arguments);
  switch_stack(&thread->stack, scheduler);
  __builtin_unreachable();
}

int barrier(bool vote) {
  votes += vote;
  suspend();
  return last_votes;
}

void collective(unsigned mask, WarpAction action, void* operands) {
  if (!(mask >> lane & 1)) fail("the mask %08x leaves out the calling lane", mask);
  thread->waits_for = mask;
  thread->action = action;
  warp->operands[lane] = operands;
  warp->in_collective |= 1u << lane;
  warp->runnable &= ~(1u << lane);
  try_collective(mask, action);
  run_next(&thread->stack);
}

void require_shared(const void* pointer, int bytes, const char* instruction) {
  const auto* start = static_cast<const unsigned char*>(pointer);
  const bool inside =
      (start >= dynamic_shared && start + bytes <= dynamic_shared + dynamic_bytes) ||
      (start >= current->static_shared && start + bytes <= current->static_shared_end);
  if (!inside) fail("%s outside shared memory", instruction);
  if (uintptr_t(pointer) % bytes) fail("misaligned shared address in %s", instruction);
}

void copy_async(void* shared, const void* global, int bytes) {
  require_shared(shared, 16, "copy_async");
  if (bytes < 0 || bytes > 16) fail("copy_async of %d bytes", bytes);
  if (uintptr_t(global) % 16) fail("misaligned global address in copy_async");
  Deferred copy = {[](const Deferred& it) { memcpy(it.target, it.data, 16); }, shared, {}};
  memcpy(copy.data, global, bytes);
  defer(kCopies, copy);
  memset(shared, kPoison, 16);
}

void defer(Queue queue, const Deferred& work) { thread->queues[queue].push_back(work); }

void commit(Queue queue) { thread->queues[queue].push_back({}); }

void wait(Queue queue, int pending) {
  auto& works = thread->queues[queue];
  int groups = 0;
  for (const Deferred& work : works) groups += !work.run;
  auto work = works.begin();
  for (; groups > pending; ++work) {
    if (work->run) work->run(*work);
    groups -= !work->run;
  }
  works.erase(works.begin(), work);
}

}  // namespace machine

// What g++ calls for -fsanitize=alignment.
struct Mismatch {
  const char* file;
  unsigned line, column;
  const void* type;
  unsigned char log_alignment;
};
extern "C" void __ubsan_handle_type_mismatch_v1(const Mismatch* at, uintptr_t address) {
  machine::fail("misaligned address %#zx for a %d-byte access at %s:%u", address,
                1 << at->log_alignment, at->file, at->line);
}
