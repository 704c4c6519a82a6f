/* The kind of node that counts a text's n-grams, as scikit-learn's vectorisers do.
 *
 * The text is first cut into units, words or characters, which then lie side by side. So every
 * n-gram is one stretch of bytes.
 */
#include <stdlib.h>
#include <string.h>

#include "alphabet.h"
#include "kinds.h"

/* The node's integers, which its tables follow. */
enum { COLUMN, ANALYSER, LEAST_N, MOST_N, LEAST_LETTERS, IS_BINARY, HASHING, HAS_FINAL_SIGMA,
       KEEPS_ONLY_ASCII, N_RUNS, N_REPLACED, N_STOP_WORDS, N_OPTIONS };
enum { WORDS, CHARACTERS, CHARACTERS_IN_WORDS };
enum { NO_HASH, UNSIGNED_HASH, SIGNED_HASH };
enum { VOCABULARY, STOP_WORDS }; /* the scopes of the lookup */
enum { LONGEST_N_GRAM = 32 };

struct cmlr_tokeniser {
    cmlr_alphabet alphabet;
    cmlr_lookup lookup;
};

void cmlr_tokeniser_free(struct cmlr_tokeniser *tokeniser) {
    if (tokeniser) free(tokeniser->lookup.slots);
    free(tokeniser);
}

static cmlr_status open_text(cmlr_node *node, const cmlr_node *nodes) {
    (void)nodes;
    const uint32_t *option = node->integers;
    if (node->n_integers < N_OPTIONS || option[ANALYSER] > CHARACTERS_IN_WORDS ||
        !option[LEAST_N] || option[LEAST_N] > option[MOST_N] || option[MOST_N] > LONGEST_N_GRAM ||
        !option[LEAST_LETTERS] || option[HASHING] > SIGNED_HASH)
        return CMLR_MALFORMED;
    const uint64_t n_replaced = option[N_REPLACED], n_stop_words = option[N_STOP_WORDS];
    const uint64_t n_words = n_stop_words + (option[HASHING] ? 0 : node->width);
    if (node->n_integers != N_OPTIONS + 2 * n_replaced + option[N_RUNS] + n_words + 1)
        return CMLR_MALFORMED;
    const uint32_t *runs = option + N_OPTIONS, *replaced = runs + option[N_RUNS];
    const uint32_t *ends = replaced + n_replaced;
    for (size_t at = 0; at < n_replaced + n_words; at++)
        if (ends[at] > ends[at + 1] || ends[at + 1] > node->n_bytes) return CMLR_MALFORMED;

    struct cmlr_tokeniser *own = node->tokeniser = calloc(1, sizeof *own);
    if (!own || cmlr_lookup_create((size_t)n_words, &own->lookup)) return CMLR_NO_MEMORY;
    own->alphabet = (cmlr_alphabet){
        .runs = runs, .replaced = replaced, .ends = ends, .strings = node->bytes,
        .n_runs = option[N_RUNS], .n_replaced = option[N_REPLACED],
        .has_final_sigma = option[HAS_FINAL_SIGMA] != 0,
        .keeps_only_ascii = option[KEEPS_ONLY_ASCII] != 0};
    ends += n_replaced;
    for (size_t at = 0; at < n_words; at++)
        if (!cmlr_lookup_add(&own->lookup, at < n_stop_words ? STOP_WORDS : VOCABULARY,
                             node->bytes + ends[at], ends[at + 1] - ends[at],
                             (int32_t)(at < n_stop_words ? at : at - n_stop_words)))
            return CMLR_MALFORMED;
    return cmlr_well_formed_if(cmlr_alphabet_finish(&own->alphabet));
}

/* Unit i is the bytes from starts[i] up to starts[i + 1]. They are cut in place. */
typedef struct {
    unsigned char *text;
    uint32_t *starts;
    size_t count;
} units;

static void add_unit(units *cut, const unsigned char *bytes, size_t size) {
    memmove(cut->text + cut->starts[cut->count], bytes, size);
    cut->starts[cut->count + 1] = cut->starts[cut->count] + (uint32_t)size;
    cut->count++;
}

/* Each word is followed by a space. */
static void cut_words(const cmlr_node *node, const unsigned char *end, units *cut) {
    const struct cmlr_tokeniser *own = node->tokeniser;
    const unsigned char *at = cut->text + 1;
    for (const unsigned char *first = at; at < end; first = at) {
        const unsigned char *stop = at;
        size_t n_letters = 0;
        for (; at < end && cmlr_next_class(&own->alphabet, &at, end) & CMLR_WORD; stop = at)
            n_letters++;
        const size_t size = (size_t)(stop - first);
        if (n_letters < node->integers[LEAST_LETTERS] ||
            (node->integers[N_STOP_WORDS] &&
             cmlr_lookup_find(&own->lookup, STOP_WORDS, (const char *)first, size) >= 0))
            continue;
        add_unit(cut, first, size);
        cut->text[cut->starts[cut->count]++] = ' ';
    }
}

/* A run of white space becomes one space. A lone one stays as it is, unless it is `in_words`. */
static void cut_characters(const cmlr_alphabet *alphabet, const unsigned char *at,
                           const unsigned char *end, int in_words, units *cut) {
    int was_space = 0;
    for (const unsigned char *first = at; at < end; first = at) {
        const int is_space = cmlr_next_class(alphabet, &at, end) & CMLR_SPACE;
        cut->count -= is_space && was_space;
        if (is_space && (was_space || in_words)) add_unit(cut, (const unsigned char *)" ", 1);
        else add_unit(cut, first, (size_t)(at - first));
        was_space = is_space;
    }
}

static uint32_t rotated(uint32_t bits, int count) { return bits << count | bits >> (32 - count); }

static uint32_t scrambled(const unsigned char *bytes, size_t size) {
    uint32_t block = 0;
    while (size--) block = block << 8 | bytes[size];
    return rotated(block * 0xCC9E2D51u, 15) * 0x1B873593u;
}

/* Appleby's MurmurHash3 of 32 bits, with the seed zero. */
static uint32_t murmur(const unsigned char *bytes, size_t size) {
    uint32_t hash = 0;
    for (size_t at = 0; at + 4 <= size; at += 4)
        hash = rotated(hash ^ scrambled(bytes + at, 4), 13) * 5 + 0xE6546B64u;
    hash ^= scrambled(bytes + size - size % 4, size % 4) ^ (uint32_t)size;
    hash = (hash ^ hash >> 16) * 0x85EBCA6Bu;
    hash = (hash ^ hash >> 13) * 0xC2B2AE35u;
    return hash ^ hash >> 16;
}

static void count_n_gram(const cmlr_node *node, const units *cut, size_t first, size_t n,
                         cmlr_scratch *scratch) {
    const unsigned char *bytes = cut->text + cut->starts[first];
    const size_t size =
        cut->starts[first + n] - cut->starts[first] - (node->integers[ANALYSER] == WORDS);
    if (node->integers[HASHING]) {
        const uint32_t hash = murmur(bytes, size), is_negative = hash >> 31;
        const int sign = is_negative && node->integers[HASHING] == SIGNED_HASH ? -1 : 1;
        cmlr_add(scratch, (is_negative ? 0 - hash : hash) % node->width, sign);
        return;
    }
    const int32_t found =
        cmlr_lookup_find(&node->tokeniser->lookup, VOCABULARY, (const char *)bytes, size);
    if (found >= 0) cmlr_add(scratch, (uint32_t)found, 1);
}

static void count_n_grams(const cmlr_node *node, const units *cut, size_t first, size_t stop,
                          cmlr_scratch *scratch) {
    for (size_t n = node->integers[LEAST_N]; n <= node->integers[MOST_N]; n++)
        for (size_t at = first; at + n <= stop; at++) count_n_gram(node, cut, at, n, scratch);
}

/* Each word has the spaces on both its sides. One too short for any n-gram counts whole. */
static void count_within_words(const cmlr_node *node, const units *cut, cmlr_scratch *scratch) {
    for (size_t first = 0, last = 1; last < cut->count; last++) {
        if (cut->text[cut->starts[last]] != ' ') continue;
        if (last + 1 - first < node->integers[LEAST_N])
            count_n_gram(node, cut, first, last + 1 - first, scratch);
        count_n_grams(node, cut, first, last + 1, scratch);
        first = last;
    }
}

static cmlr_status write_text(const cmlr_node *node, const cmlr_node *nodes,
                              const cmlr_cell *cells, cmlr_scratch *scratch) {
    (void)nodes;
    const uint32_t *option = node->integers;
    const cmlr_alphabet *alphabet = &node->tokeniser->alphabet;
    const cmlr_cell cell = cells[node->column];
    if (!cell.text) return CMLR_NOT_FINITE;
    if (cell.length > CMLR_MAX_TEXT) return CMLR_TEXT_TOO_LONG;
    size_t length;
    const cmlr_status status =
        cmlr_normalise(alphabet, cell.text, cell.length, &scratch->text, &length);
    if (status) return status;
    if (!cmlr_reserve(&scratch->starts, (length + 1) * sizeof(uint32_t))) return CMLR_NO_MEMORY;
    units cut = {scratch->text.data, scratch->starts.data, 0};
    cut.starts[0] = 0;
    const unsigned char *end = cut.text + length;
    if (option[ANALYSER] == WORDS) cut_words(node, end - 1, &cut);
    else if (option[ANALYSER] == CHARACTERS)
        cut_characters(alphabet, cut.text + 1, end - 1, 0, &cut);
    else cut_characters(alphabet, cut.text, end, 1, &cut);

    /* Within words, a space serves two of them. */
    const uint64_t most = (uint64_t)2 * cut.count * (option[MOST_N] - option[LEAST_N] + 1);
    if (!cmlr_begin_sum(scratch, most < node->width ? (size_t)most : node->width))
        return CMLR_NO_MEMORY;
    const size_t first_entry = scratch->count;
    if (option[ANALYSER] == CHARACTERS_IN_WORDS) count_within_words(node, &cut, scratch);
    else count_n_grams(node, &cut, 0, cut.count, scratch);
    for (size_t s = first_entry; option[IS_BINARY] && s < scratch->count; s++)
        ((double *)scratch->values.data)[s] = 1;
    return CMLR_OK;
}

const cmlr_kind_of_node cmlr_text_kind = {0, open_text, write_text};
