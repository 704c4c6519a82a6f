/* The outside of a model file: header, checksum and section table. See docs/model-file.md. */
#ifndef CMLR_CONTAINER_H
#define CMLR_CONTAINER_H

#include <string.h>

#include "../include/cmlr.h"

enum { CMLR_HEADER_SIZE = 64, CMLR_CHECKSUM_AT = 24, CMLR_SECTION_ALIGNMENT = 64 };

/* A section's bytes. `data` is NULL if the file has no such section. */
typedef struct {
    const unsigned char *data;
    size_t size;
} cmlr_section;

/* The kinds of section that this release knows. A model keeps those from CMLR_CLAS on as bytes. */
typedef enum {
    CMLR_SHAP, CMLR_BIAS, CMLR_INDX, CMLR_COEF, CMLR_SCAL,
    CMLR_CLAS, CMLR_COLS, CMLR_NLEV, CMLR_IGNR, CMLR_IMPU, CMLR_MISS, CMLR_MOMS, CMLR_READ,
    CMLR_SHAR, CMLR_TERM, CMLR_NAME, CMLR_FULL,
    CMLR_N_KINDS
} cmlr_kind;

typedef struct {
    cmlr_section of[CMLR_N_KINDS];
} cmlr_sections;

/* The four letters of a kind, as a string. */
const char *cmlr_tag(cmlr_kind kind);

/* A little-endian number of up to eight bytes, at any alignment. */
static inline uint64_t cmlr_unsigned(const unsigned char *bytes, size_t size) {
    uint64_t value = 0;
    while (size--) value = value << 8 | bytes[size];
    return value;
}

static inline double cmlr_double(const unsigned char *bytes) {
    const uint64_t bits = cmlr_unsigned(bytes, 8);
    double value;
    memcpy(&value, &bits, 8);
    return value;
}

static inline void cmlr_put_unsigned(unsigned char *bytes, uint64_t value, size_t size) {
    for (size_t at = 0; at < size; at++) bytes[at] = (unsigned char)(value >> 8 * at);
}

/* Whether a section is exactly `count` strings, each ending in a zero byte. */
static inline int cmlr_holds_strings(cmlr_section section, uint64_t count) {
    for (size_t at = 0; at < section.size; at++) count -= !section.data[at];
    return section.size && !section.data[section.size - 1] && !count;
}

static inline const char *cmlr_next_string(const char **cursor) {
    const char *string = *cursor;
    *cursor += strlen(string) + 1;
    return string;
}

/* Checks as much of the header as there is, and gives the size that it states for the file. */
cmlr_status cmlr_read_header(const unsigned char *bytes, size_t size, uint64_t *stated_out);

/* The CRC-32 of all that follows the header's checksum field. */
uint32_t cmlr_checksum(const unsigned char *bytes, size_t size);

cmlr_status cmlr_find_sections(const unsigned char *bytes, size_t size, cmlr_sections *found);

/* Where the section table ends. */
uint64_t cmlr_table_end(uint64_t n_sections);

/* Lists a section. The header comes last, as it has the checksum of all the rest. */
void cmlr_write_entry(unsigned char *bytes, size_t position, cmlr_kind kind, uint64_t offset,
                      uint64_t size);
void cmlr_write_header(unsigned char *bytes, size_t size, size_t n_sections);

#endif
