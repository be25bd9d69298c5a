/* Classifies images with the best variant of an artifact, and says why it is the best.
 *
 *   classify MODEL.tnn IMAGES [OPTION]...
 *
 * IMAGES holds the raw float32 elements of the model's one input. The options are those of
 * tenon_model_load, such as --target=cpu and --prefer=energy.
 */
#include <tenon/runtime.h>

#include <stdio.h>
#include <stdlib.h>

static void stop(const char *cause) {
  fprintf(stderr, "classify: %s\n", cause);
  exit(1);
}

static void check(TenonStatus status) {
  if (status != TENON_OK)
    stop(tenon_last_error());
}

static void printVariants(TenonModel *model) {
  for (size_t index = 0; index < tenon_model_variant_count(model); ++index) {
    const TenonVariantInfo *variant = tenon_model_variant(model, index);
    const char *reason = tenon_model_why_passed_over(model, index);
    printf("%s, %.3f ms: %s\n", variant->targets, variant->nanoseconds / 1e6,
           reason ? reason : "chosen");
  }
}

static float *readFloats(const char *path, size_t count) {
  float *values = malloc(count * sizeof(float));
  FILE *file = fopen(path, "rb");
  if (!values || !file || fread(values, sizeof(float), count, file) != count || fgetc(file) != EOF)
    stop("cannot read the images, or they have another size than the model's input");
  fclose(file);
  return values;
}

static void printClasses(const TenonTensor *output) {
  if (tenon_tensor_element(output) != TENON_TYPE_F32 || tenon_tensor_rank(output) != 2)
    stop("the model's output is not a row of float32 scores for each image");
  const int64_t *shape = tenon_tensor_shape(output);
  const float *scores = tenon_tensor_data(output);
  for (int64_t image = 0; image < shape[0]; ++image, scores += shape[1]) {
    int64_t best = 0;
    for (int64_t label = 1; label < shape[1]; ++label)
      if (scores[label] > scores[best])
        best = label;
    printf("class %lld, score %.4f\n", (long long)best, scores[best]);
  }
}

int main(int argc, const char **argv) {
  if (argc < 3)
    stop("usage: classify MODEL.tnn IMAGES [OPTION]...");
  TenonRuntime *runtime = NULL;
  TenonModel *model = NULL;
  check(tenon_runtime_create(NULL, NULL, NULL, &runtime));
  check(tenon_model_load(runtime, argv[1], argv + 3, &model));
  if (tenon_model_variant_count(model) == 0 || tenon_model_input_count(model) != 1)
    stop("the model must be an artifact with one input");
  printVariants(model);

  const TenonTensorInfo *info =
      tenon_model_variant(model, tenon_model_current_variant(model))->inputs[0];
  size_t count = 1;
  for (int32_t axis = 0; axis < info->rank; ++axis)
    count *= (size_t)info->bound[axis];
  float *pixels = readFloats(argv[2], count);

  TenonTensor *images = NULL;
  TenonTensor *scores = NULL;
  check(tenon_tensor_wrap(TENON_TYPE_F32, info->bound, (size_t)info->rank, pixels,
                          count * sizeof(float), &images));
  check(tenon_tensor_create(&scores));
  const TenonTensor *inputs[] = {images};
  check(tenon_model_run(model, inputs, 1, &scores, 1));
  printClasses(scores);

  tenon_tensor_release(scores);
  tenon_tensor_release(images);
  free(pixels);
  tenon_model_release(model);
  tenon_runtime_release(runtime);
  return 0;
}
