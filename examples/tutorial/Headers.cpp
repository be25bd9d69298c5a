// It includes the other headers of the tutorial.
#include "Clocks.h"
