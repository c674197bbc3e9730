/* The data files beside an output: MODEL.data, MODEL.1.data and so on.
 *
 * New data never takes the name of an existing file, so the old model is whole until the new one replaces it. Old data
 * is offered for deletion afterwards, but only if graft signed it for this output and no other model in the folder
 * names it. The runtime then deletes it only if the replaced model read it.
 */
#ifndef GRAFT_ONNX_DATA_FILE_H
#define GRAFT_ONNX_DATA_FILE_H

#include <graft/format.h>

/* A name, without a folder, that is free in the model's folder. Free it. */
char *data_file_name(const char *model_path);
/* Ends a data file with the line that says for which output graft wrote it. */
void data_file_sign(graft_sink *sink, const char *model_path);
/* Offers the output's old data files to the runtime for deletion, under the conditions above. */
void data_files_retire(graft_writer *writer);

#endif
