/* What the Python that trained a model knew of Unicode. The file carries it, so libcmlr needs no
 * tables of its own, and cuts a text exactly as in training. */
#ifndef CMLR_ALPHABET_H
#define CMLR_ALPHABET_H

#include "graph.h"

enum { CMLR_WORD = 1, CMLR_SPACE = 2, CMLR_CASED = 4, CMLR_CASE_IGNORABLE = 8 };
enum { CMLR_CLASS_BITS = 4 };
enum { CMLR_MOST_REPLACEMENT = 64 /* bytes */, CMLR_NOT_UTF8 = -1 };

typedef struct {
    const uint32_t *runs; /* rising: the first code point of each, and then the bits of its class */
    const uint32_t *replaced; /* rising code points. That at i becomes the string i. */
    const uint32_t *ends;     /* of the strings, after a zero */
    const char *strings;
    size_t n_runs, n_replaced;
    int has_final_sigma;
    int keeps_only_ascii; /* of the characters that are not replaced */
    unsigned char ascii_classes[128];
    signed char ascii_replacements[128]; /* negative unless that is one ASCII character */
} cmlr_alphabet;

/* Fills in the tables for ASCII. Returns whether the replacements are short enough. */
int cmlr_alphabet_finish(cmlr_alphabet *alphabet);

/* Moves past one character, or past one byte that is CMLR_NOT_UTF8. */
int32_t cmlr_decode(const unsigned char **cursor, const unsigned char *end);

int cmlr_class_of(const cmlr_alphabet *alphabet, int32_t character);

/* Moves past one character, and returns its class. */
static inline int cmlr_next_class(const cmlr_alphabet *alphabet, const unsigned char **cursor,
                                  const unsigned char *end) {
    if (**cursor < 128) return alphabet->ascii_classes[*(*cursor)++];
    return cmlr_class_of(alphabet, cmlr_decode(cursor, end));
}

/* Writes the text with its replacements between two spaces. *length_out counts those too. */
cmlr_status cmlr_normalise(const cmlr_alphabet *alphabet, const char *text, size_t length,
                           cmlr_buffer *out, size_t *length_out);

#endif
