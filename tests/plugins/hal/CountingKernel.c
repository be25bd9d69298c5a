/* A kernel for the cpu plugin. It adds INCREMENT to each element of its share, so a part that is
 * skipped or repeated shows. Its buffers are the number of elements, and the elements. */
#include <stdint.h>

void tenon_kernel(void *const *buffers, int64_t part, int64_t parts) {
  const int64_t count = *(const int32_t *)buffers[0];
  int32_t *elements = buffers[1];
  for (int64_t index = count * part / parts; index < count * (part + 1) / parts; ++index)
    elements[index] += INCREMENT;
}
