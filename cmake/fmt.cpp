// fmt's compiled part. Debian ships it only as a shared object, and as headers it costs every file seconds to
// build.
#define FMT_HEADER_ONLY
#define FMT_STATIC_THOUSANDS_SEPARATOR ','  // Or each static helper would carry the C++ locales.
#define FMT_API __attribute__((used))       // Though inline, these are kept for the other files to call.
#include <fmt/format.h>
