#include "container.h"

#include <string.h>

enum { FORMAT_VERSION = 1, ENTRY_SIZE = 24, REQUIRED = 1 };

static const char MAGIC[] = "\x89" "CMLR\r\n\x1a";

/* A section is required if a reader that skipped it would give other scores. */
static const struct {
    char tag[5];
    uint32_t flags;
} KINDS[CMLR_N_KINDS] = {
    [CMLR_SHAP] = {"SHAP", REQUIRED}, [CMLR_BIAS] = {"BIAS", REQUIRED},
    [CMLR_INDX] = {"INDX", REQUIRED}, [CMLR_COEF] = {"COEF", REQUIRED},
    [CMLR_CLAS] = {"CLAS", REQUIRED}, [CMLR_COLS] = {"COLS", REQUIRED},
    [CMLR_NLEV] = {"NLEV", REQUIRED}, [CMLR_IGNR] = {"IGNR", REQUIRED},
    [CMLR_IMPU] = {"IMPU", REQUIRED}, [CMLR_MISS] = {"MISS", REQUIRED},
    [CMLR_MOMS] = {"MOMS", 0},        [CMLR_READ] = {"READ", 0},
    [CMLR_SHAR] = {"SHAR", 0},        [CMLR_TERM] = {"TERM", REQUIRED},
    [CMLR_NAME] = {"NAME", 0},        [CMLR_SCAL] = {"SCAL", REQUIRED},
    [CMLR_FULL] = {"FULL", REQUIRED},
};

cmlr_status cmlr_read_header(const unsigned char *bytes, size_t size, uint64_t *stated_out) {
    if (!size || memcmp(bytes, MAGIC, size < 8 ? size : 8)) return CMLR_NOT_A_MODEL;
    if (size < CMLR_HEADER_SIZE) return CMLR_TRUNCATED;
    const uint64_t version = cmlr_unsigned(bytes + 8, 4);
    if (version > FORMAT_VERSION) return CMLR_NEWER_FORMAT;
    *stated_out = cmlr_unsigned(bytes + 16, 8);
    const int is_sound = version && !cmlr_unsigned(bytes + 12, 4);
    return is_sound && *stated_out >= CMLR_HEADER_SIZE ? CMLR_OK : CMLR_MALFORMED;
}

/* Four bytes at a time. The tables are on the stack, so that no thread has to wait for them. */
uint32_t cmlr_checksum(const unsigned char *bytes, size_t size) {
    uint32_t table[4][256], crc = 0xFFFFFFFF;
    for (uint32_t byte = 0; byte < 256; byte++) {
        uint32_t value = byte;
        for (int bit = 1; bit <= 32; bit++) {
            value = value >> 1 ^ (value & 1 ? 0xEDB88320 : 0);
            if (bit % 8 == 0) table[bit / 8 - 1][byte] = value;
        }
    }
    size_t at = CMLR_CHECKSUM_AT + 4;
    for (; at + 4 <= size; at += 4) {
        crc ^= (uint32_t)cmlr_unsigned(bytes + at, 4);
        crc = table[3][crc & 255] ^ table[2][crc >> 8 & 255] ^ table[1][crc >> 16 & 255] ^
              table[0][crc >> 24];
    }
    for (; at < size; at++) crc = crc >> 8 ^ table[0][(crc ^ bytes[at]) & 255];
    return ~crc;
}

const char *cmlr_tag(cmlr_kind kind) { return KINDS[kind].tag; }

static cmlr_section *section_for(const unsigned char *tag, cmlr_sections *found) {
    for (int kind = 0; kind < CMLR_N_KINDS; kind++)
        if (!memcmp(tag, KINDS[kind].tag, 4)) return &found->of[kind];
    return NULL;
}

cmlr_status cmlr_find_sections(const unsigned char *bytes, size_t size, cmlr_sections *found) {
    uint64_t stated;
    const cmlr_status status = cmlr_read_header(bytes, size, &stated);
    if (status) return status;
    if (stated != size) return stated > size ? CMLR_TRUNCATED : CMLR_MALFORMED;
    if (cmlr_checksum(bytes, size) != cmlr_unsigned(bytes + CMLR_CHECKSUM_AT, 4))
        return CMLR_BAD_CHECKSUM;

    const uint64_t n_sections = cmlr_unsigned(bytes + 28, 4);
    uint64_t end = cmlr_table_end(n_sections);
    if (end > size) return CMLR_MALFORMED;
    for (uint64_t i = 0; i < n_sections; i++) {
        const unsigned char *entry = bytes + cmlr_table_end(i);
        const uint64_t offset = cmlr_unsigned(entry + 8, 8), length = cmlr_unsigned(entry + 16, 8);
        if (offset % CMLR_SECTION_ALIGNMENT || offset < end || offset > size ||
            length > size - offset)
            return CMLR_MALFORMED;
        end = offset + length;
        cmlr_section *section = section_for(entry, found);
        if (!section && cmlr_unsigned(entry + 4, 4) & REQUIRED) return CMLR_NEWER_FORMAT;
        if (section && section->data) return CMLR_MALFORMED;
        if (section) *section = (cmlr_section){bytes + offset, (size_t)length};
    }
    return CMLR_OK;
}

uint64_t cmlr_table_end(uint64_t n_sections) { return CMLR_HEADER_SIZE + n_sections * ENTRY_SIZE; }

void cmlr_write_entry(unsigned char *bytes, size_t position, cmlr_kind kind, uint64_t offset,
                      uint64_t size) {
    unsigned char *entry = memcpy(bytes + cmlr_table_end(position), KINDS[kind].tag, 4);
    cmlr_put_unsigned(entry + 4, KINDS[kind].flags, 4);
    cmlr_put_unsigned(entry + 8, offset, 8);
    cmlr_put_unsigned(entry + 16, size, 8);
}

void cmlr_write_header(unsigned char *bytes, size_t size, size_t n_sections) {
    memcpy(bytes, MAGIC, 8);
    cmlr_put_unsigned(bytes + 8, FORMAT_VERSION, 4);
    cmlr_put_unsigned(bytes + 16, size, 8);
    cmlr_put_unsigned(bytes + 28, n_sections, 4);
    cmlr_put_unsigned(bytes + CMLR_CHECKSUM_AT, cmlr_checksum(bytes, size), 4);
}
