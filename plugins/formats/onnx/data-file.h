/* The data files beside an output: MODEL.data, MODEL.1.data and so on.
 *
 * New data never takes the name of an existing file, so the old model is whole until the new one replaces it. Old data
 * is offered for deletion afterwards, but only if graft signed it for this output and no other model in the folder
 * names it. The runtime then deletes it only if the replaced model read it.
 */
#ifndef GRAFT_ONNX_DATA_FILE_H
#define GRAFT_ONNX_DATA_FILE_H

#include <graft/format.h>

/* A name that is free in the model's folder. */
char *data_file_name(const char *model_path);
void data_file_sign(graft_sink *sink, const char *model_path);
void data_files_retire(graft_writer *writer);

#endif
