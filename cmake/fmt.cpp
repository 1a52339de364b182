// fmt's compiled part. Debian ships it only as a shared object, and as headers it costs every file seconds to
// build.
#define FMT_HEADER_ONLY
#include <fmt/format.h>
