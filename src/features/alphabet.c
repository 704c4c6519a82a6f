#include "alphabet.h"

#include <string.h>

enum { CAPITAL_SIGMA = 0x3A3, FINAL_SIGMA = 0x3C2, SMALL_SIGMA = 0x3C3 };

/* The count of the rising values that are at most this one. */
static size_t rank_among(const uint32_t *values, size_t count, uint32_t value) {
    size_t low = 0;
    while (low < count) {
        const size_t middle = (low + count) / 2;
        if (values[middle] <= value) low = middle + 1;
        else count = middle;
    }
    return low;
}

int cmlr_class_of(const cmlr_alphabet *alphabet, int32_t character) {
    const uint32_t bits = (1 << CMLR_CLASS_BITS) - 1;
    const uint32_t key = (uint32_t)character << CMLR_CLASS_BITS | bits;
    const size_t rank = rank_among(alphabet->runs, alphabet->n_runs, key);
    return rank ? (int)(alphabet->runs[rank - 1] & bits) : 0;
}

/* NULL if the character stays. */
static const char *replacement(const cmlr_alphabet *alphabet, uint32_t character, size_t *length) {
    const size_t rank = rank_among(alphabet->replaced, alphabet->n_replaced, character);
    if (!rank || alphabet->replaced[rank - 1] != character) return NULL;
    *length = alphabet->ends[rank] - alphabet->ends[rank - 1];
    return alphabet->strings + alphabet->ends[rank - 1];
}

int cmlr_alphabet_finish(cmlr_alphabet *alphabet) {
    for (int32_t character = 0; character < 128; character++) {
        size_t length = 0;
        const char *other = replacement(alphabet, character, &length);
        const int is_ascii = other && length == 1 && (unsigned char)*other < 128;
        alphabet->ascii_classes[character] = (unsigned char)cmlr_class_of(alphabet, character);
        alphabet->ascii_replacements[character] =
            (signed char)(!other ? character : is_ascii ? *other : -1);
    }
    for (size_t at = 0; at < alphabet->n_replaced; at++)
        if (alphabet->ends[at + 1] - alphabet->ends[at] > CMLR_MOST_REPLACEMENT) return 0;
    return 1;
}

int32_t cmlr_decode(const unsigned char **cursor, const unsigned char *end) {
    static const int32_t LEAST[] = {0, 0x80, 0x800, 0x10000}; /* for each count of further bytes */
    const unsigned char *bytes = (*cursor)++;
    if (*bytes < 0x80) return *bytes;
    const int count = (*bytes >= 0xC0) + (*bytes >= 0xE0) + (*bytes >= 0xF0);
    if (!count || *bytes > 0xF4 || count >= end - bytes) return CMLR_NOT_UTF8;
    int32_t character = *bytes & 0x3F >> count;
    for (int at = 1; at <= count; at++) {
        if (bytes[at] >> 6 != 2) return CMLR_NOT_UTF8;
        character = character << 6 | (bytes[at] & 0x3F);
    }
    const int is_surrogate = character >= 0xD800 && character < 0xE000;
    if (character < LEAST[count] || character > 0x10FFFF || is_surrogate) return CMLR_NOT_UTF8;
    *cursor += count;
    return character;
}

/* Whether a sigma ends a word: a cased letter comes before it and none after, if marks such as
   accents are skipped (The Unicode Standard, table 3-17). The bytes before it are valid UTF-8. */
static int is_final(const cmlr_alphabet *alphabet, const unsigned char *start,
                    const unsigned char *sigma, const unsigned char *end) {
    int before = CMLR_CASE_IGNORABLE, after = CMLR_CASE_IGNORABLE;
    for (const unsigned char *at = sigma, *cursor; at > start && before & CMLR_CASE_IGNORABLE;) {
        while (*--at >> 6 == 2) continue;
        cursor = at;
        before = cmlr_next_class(alphabet, &cursor, end);
    }
    for (const unsigned char *at = sigma + 2; at < end && after & CMLR_CASE_IGNORABLE;)
        after = cmlr_next_class(alphabet, &at, end);
    return before & CMLR_CASED && !(after & CMLR_CASED);
}

cmlr_status cmlr_normalise(const cmlr_alphabet *alphabet, const char *text, size_t length,
                           cmlr_buffer *out, size_t *length_out) {
    const unsigned char *const start = (const unsigned char *)text, *const end = start + length;
    if (!cmlr_reserve(out, length + 2)) return CMLR_NO_MEMORY;
    char *written = out->data;
    size_t count = 1;
    for (const unsigned char *at = start; at < end;) {
        if (*at < 128 && alphabet->ascii_replacements[*at] >= 0) {
            written[count++] = (char)alphabet->ascii_replacements[*at++];
            continue;
        }
        const unsigned char *first = at;
        int32_t character = cmlr_decode(&at, end);
        if (character == CMLR_NOT_UTF8) return CMLR_BAD_TEXT;
        const char *own = (const char *)first;
        if (character == CAPITAL_SIGMA && alphabet->has_final_sigma) {
            character = is_final(alphabet, start, first, end) ? FINAL_SIGMA : SMALL_SIGMA;
            own = character == FINAL_SIGMA ? "\xCF\x82" : "\xCF\x83";
        }
        size_t size = (size_t)(at - first);
        const char *other = replacement(alphabet, (uint32_t)character, &size);
        if (!other && alphabet->keeps_only_ascii) continue;
        if (!cmlr_reserve(out, count + size + (size_t)(end - at) + 1)) return CMLR_NO_MEMORY;
        written = out->data;
        memcpy(written + count, other ? other : own, size);
        count += size;
    }
    written[0] = written[count] = ' ';
    *length_out = count + 1;
    return CMLR_OK;
}
