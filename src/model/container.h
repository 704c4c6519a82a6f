/* The outside of a model file: header, checksum and section table. See docs/model-file.md. */
#ifndef CMLR_CONTAINER_H
#define CMLR_CONTAINER_H

#include "../include/cmlr.h"

enum { CMLR_HEADER_SIZE = 64, CMLR_CHECKSUM_AT = 24 };

/* A section's bytes. `data` is NULL if the file has no such section. */
typedef struct {
    const unsigned char *data;
    size_t size;
} cmlr_section;

typedef struct {
    cmlr_section shape, intercepts, values, positions, classes, columns, level_counts, ignore_unseen;
} cmlr_sections;

/* A little-endian number of up to eight bytes, at any alignment. */
static inline uint64_t cmlr_unsigned(const unsigned char *bytes, size_t size) {
    uint64_t value = 0;
    while (size--) value = value << 8 | bytes[size];
    return value;
}

/* Checks as much of the header as there is, and gives the size that it states for the file. */
cmlr_status cmlr_read_header(const unsigned char *bytes, size_t size, uint64_t *stated_out);

/* The CRC-32 of all that follows the header's checksum field. */
uint32_t cmlr_checksum(const unsigned char *bytes, size_t size);

cmlr_status cmlr_find_sections(const unsigned char *bytes, size_t size, cmlr_sections *found);

#endif
