// The emulated GPU, as kernels see it. machine.cpp is built once, and kernels call into it.
#pragma once

struct dim3 {
  unsigned x, y, z;
};

#pragma GCC visibility push(default)

extern dim3 threadIdx, blockIdx, blockDim, gridDim;

namespace machine {

extern unsigned char* dynamic_shared;
extern int lane;

// Ends the launch with an error.
[[noreturn]] void fail(const char* format, ...);

// Waits for every thread of the block that has not returned. Returns how many passed true.
int barrier(bool vote);

// Waits for the lanes in `mask`. The last to arrive runs `action` over the `operands` of all 32,
// which are null for a lane that does not take part.
using WarpAction = void (*)(void* const* operands);
void collective(unsigned mask, WarpAction action, void* operands);

void require_shared(const void* pointer, int bytes, const char* instruction);

// Asynchronous work is done at the latest moment that the kernel allows.
enum Queue { kCopies, kProducts };
struct Deferred {
  void (*run)(const Deferred&);
  void* target;
  unsigned long long data[2];
};
void defer(Queue queue, const Deferred& work);
void commit(Queue queue);
void wait(Queue queue, int pending);

// Until the copy lands, its target is poison.
void copy_async(void* shared, const void* global, int bytes);

struct MatrixLoad {
  const void* row;
  unsigned* words;
  int count;
  bool transpose;
};
void load_matrices(void* const* operands);

// A lane's fragments, already decoded: `per_word` values for each of a's 4 and b's 2 words.
struct Product {
  float a[16], b[8];
  float* c;
  int per_word;
};
void multiply(void* const* operands);

struct Shuffle {
  unsigned long long value, result;
  int source;
};
void shuffle(void* const* operands);

struct Ballot {
  bool vote;
  unsigned result;
};
void ballot(void* const* operands);

struct Launch {
  void (*body)(void** parameters);
  unsigned char *static_shared, *static_shared_end;
  void** parameters;
  // The three sizes of the grid and of the block, dynamic shared bytes, the limit on shared
  // bytes, and whether to run in reverse order.
  const int* sizes;
};

// Returns an error's message, or null.
const char* run(const Launch& launch);

}  // namespace machine

#pragma GCC visibility pop
