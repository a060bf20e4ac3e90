// Tells Python the types of a kernel's parameters, so that it can convert and check arguments.
// Each becomes a number in a template's arguments, which the mangled name then spells out.
// This header is added to every source file, so it declares types only.
#pragma once

#include <kernelgauge/types.cuh>

namespace kg {

template <class T>
struct Tensor;
struct AnyTensor;
template <class T, int Capacity>
struct TensorList;

// arguments.py has the same order.
enum class Kind { kStruct, kSigned, kUnsigned, kFloat, kBool, kPointer, kTensor, kAny, kList };

template <class T, class... Options>
constexpr bool is_one_of = (is_same<T, Options> || ...);

template <class T>
constexpr Kind kind_of = is_one_of<T, i8, char, short, int, long, i64>    ? Kind::kSigned
                         : is_one_of<T, u8, u16, u32, unsigned long, u64> ? Kind::kUnsigned
                         : is_one_of<T, float, double>                    ? Kind::kFloat
                         : is_same<T, bool>                               ? Kind::kBool
                         : is_same<T, AnyTensor>                          ? Kind::kAny
                         : __is_enum(T)                                   ? Kind::kSigned
                                                                          : Kind::kStruct;

template <Kind K, class Element>
constexpr u32 tag = u32(K) | u32(dtype_of<Element>) << 4;

template <class T>
constexpr u32 tag_of = tag<kind_of<T>, void>;
template <class T>
constexpr u32 tag_of<T*> = tag<Kind::kPointer, T>;
template <class T>
constexpr u32 tag_of<Tensor<T>> = tag<Kind::kTensor, T>;
template <class T, int Capacity>
constexpr u32 tag_of<TensorList<T, Capacity>> = tag<Kind::kList, T>;

template <u32... Codes>
struct Parameters {};

template <class Kernel>
struct Describe;
template <class... Types>
struct Describe<void (*)(Types...)> {
  using Type = Parameters<(tag_of<Types> | u32(sizeof(Types)) << 8)...>;
};

template <class Kernel>
using ParametersOf = typename Describe<Kernel>::Type;

template <class Described>
__global__ void signature() {}

}  // namespace kg
