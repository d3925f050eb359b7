// The last thing done to an element of y before it is rounded. An operation that extends linear
// replaces this header. `call` has the members of tilesmith::Output.
#pragma once

template <class Real, class Call>
__device__ Real epilogue(Real value, const Call&, tilesmith::i64, tilesmith::i64) {
  return value;
}
