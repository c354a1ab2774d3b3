#include "weir/params/tables.h"
