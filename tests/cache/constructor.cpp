// A library whose constructor calls back into the application, while dlopen holds its lock.
extern "C" void run_in_constructor();

namespace {

[[gnu::constructor]] void construct() { run_in_constructor(); }

} // namespace
