// Sums each dense row with one block, by its first thread. The faults leave the result as it is.

enum Fault { kNone, kOverread, kRace };

__global__ void rowsum(const float* x, float* out, int columns, Fault fault) {
  __shared__ volatile float shared, beyond[64];
  const float* row = x + blockIdx.x * columns;
  if (threadIdx.x == 0) shared = 1.0f;
  if (fault != kRace) __syncthreads();
  beyond[threadIdx.x] = shared;
  if (fault == kOverread) beyond[threadIdx.x] = row[columns + threadIdx.x];
  if (threadIdx.x > 0) return;
  float sum = 0.0f;
  for (int column = 0; column < columns; ++column) sum += row[column];
  out[blockIdx.x] = sum;
}
