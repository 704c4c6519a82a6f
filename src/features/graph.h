/* A model's feature function f: a list of nodes, each of which makes a sparse vector from one of a
 * record's columns or from earlier nodes. The last one is f(x). docs/model-file.md specifies them.
 */
#ifndef CMLR_GRAPH_H
#define CMLR_GRAPH_H

#include "../include/cmlr.h"

/* A record's value in one column. `number` is NaN if that is missing. For a level it is the level's
   position, or negative if the level is unseen. */
typedef struct {
    double number;
    const char *text;
    size_t length;
} cmlr_cell;

typedef enum {
    CMLR_COLUMN, CMLR_TEXT, CMLR_PIECEWISE, CMLR_FUNCTION, CMLR_PRODUCT, CMLR_STACK, CMLR_SCALE,
    CMLR_LINEAR, CMLR_NORM, CMLR_N_NODE_KINDS
} cmlr_node_kind;

typedef struct {
    uint32_t kind, width, n_inputs, n_integers, n_reals, n_bytes;
    const double *reals; /* which starts the memory of all four arrays */
    const uint32_t *inputs, *integers;
    const char *bytes;
    uint32_t column; /* the first that it depends on */
    int is_used;     /* whether it can reach a score */
    struct cmlr_tokeniser *tokeniser;
} cmlr_node;

typedef struct {
    cmlr_node *nodes;
    size_t n_nodes;
} cmlr_graph;

typedef struct {
    void *data;
    size_t size;
} cmlr_buffer;

/* What an evaluation writes. It starts as zeros, and can serve one record after another.
   Node i has the entries from ends[i] up to ends[i + 1], with no index twice. */
typedef struct {
    cmlr_buffer indices, values, ends; /* of int32_t, double and size_t */
    size_t count;
    cmlr_buffer slots, text, starts;
    size_t mask;
} cmlr_scratch;

/* The entries of one node. They move when the scratch grows. */
typedef struct {
    const int32_t *indices;
    const double *values;
    size_t count;
} cmlr_vector;

/* From the section TERM. The nodes may have `most_width` in all. Free the graph on failure too. */
cmlr_status cmlr_graph_read(const unsigned char *bytes, size_t size, uint64_t most_width,
                            cmlr_graph *out);
void cmlr_graph_free(cmlr_graph *graph);

/* Sets `is_used`, from whether each of the last node's features is. */
void cmlr_graph_mark_used(cmlr_graph *graph, const unsigned char *is_feature_used);

/* f(x). Unless it `is_whole`, a node that is not used stays empty, and its cells are not read.
   After a failure, *column_out has the column at fault. */
cmlr_status cmlr_graph_evaluate(const cmlr_graph *graph, const cmlr_cell *cells, int is_whole,
                                cmlr_scratch *scratch, cmlr_vector *out, uint32_t *column_out);

/* Returns whether the buffer now has at least this size. It keeps what it holds. */
int cmlr_reserve(cmlr_buffer *buffer, size_t size);
void cmlr_scratch_free(cmlr_scratch *scratch);

#endif
