/* The one writer of the model file. See docs/model-file.md. */
#ifndef CMLR_WRITER_H
#define CMLR_WRITER_H

#include "model.h"

/* As cmlr_model_save_memory, with these sections, from CMLR_CLAS on, for the model's own. */
cmlr_status cmlr_model_write(const cmlr_model *model, const cmlr_sections *extras, void *bytes_out,
                             size_t capacity, size_t *size_out);

#endif
