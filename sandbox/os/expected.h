// tl::expected, such that the compiler refuses to drop any Result. The attribute must precede the definition.
#pragma once

namespace tl {
template <class T, class E>
class [[nodiscard]] expected;
}  // namespace tl

#include <tl/expected.hpp>
