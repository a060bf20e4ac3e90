// Follows a kernel's source, with KERNEL defined as its name, and exports what Python calls.
#pragma once

// From the linker. The library has no other zeroed data, so this is its static shared memory.
extern "C" __attribute__((visibility("hidden"))) unsigned char __bss_start[], _end[];

namespace entry {

template <int... Indices>
struct Sequence {};

template <class... Types, int... Indices>
void call(void (*kernel)(Types...), void** parameters, Sequence<Indices...>) {
  kernel(*static_cast<Types*>(parameters[Indices])...);
}

template <class... Types>
void call(void (*kernel)(Types...), void** parameters) {
  static_assert((0 + ... + sizeof(Types)) <= 32764, "too many bytes of parameters");
  call(kernel, parameters, Sequence<__integer_pack(int(sizeof...(Types)))...>{});
}

template <kg::u32... Codes>
const kg::u32* codes(kg::Parameters<Codes...>) {
  static const kg::u32 terminated[] = {Codes..., 0};
  return terminated;
}

}  // namespace entry

#pragma GCC visibility push(default)

extern "C" const kg::u32* parameter_codes() {
  return entry::codes(kg::ParametersOf<decltype(&KERNEL)>{});
}

extern "C" const char* run_kernel(const int* sizes, void** parameters) {
  const auto body = [](void** parameters) { entry::call(&KERNEL, parameters); };
  return machine::run({body, __bss_start, _end, parameters, sizes});
}

#pragma GCC visibility pop
