// Converts each element. The accessors decode and round the float formats, so what is left is
// between floats and integers. elementwise.wgsl divides the work.

#include "elementwise.wgsl"

#if a == i32
alias Source = vec4i;
#elif a == u8
alias Source = vec4u;
#else
alias Source = vec4f;
#endif

#if out == i32
alias Result = vec4i;
#elif out == u8
alias Result = vec4u;
#else
alias Result = vec4f;
#endif

fn apply(x: Source) -> Result { return Result(x); }
