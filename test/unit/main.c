/* unit-tests [FILTER] */
#include "harness/check.h"

int main(int argc, char **argv)
{
    return run_tests(argc > 1 ? argv[1] : "");
}
