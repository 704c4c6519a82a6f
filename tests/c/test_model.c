/* A model's names and numbers, and its file. */
#include "tests.h"

static size_t read_file(const char *path, unsigned char *bytes, size_t capacity) {
    FILE *file = fopen(path, "rb");
    CHECK(file);
    const size_t size = fread(bytes, 1, capacity, file);
    fclose(file);
    return size;
}

static void test_records(const cmlr_model *model, const double *expected) {
    const cmlr_field size = {"size", NULL, 2}, green = {"colour", "green", 7},
                     spare = {"spare", "x", 0};
    const struct {
        cmlr_status status;
        size_t count;
        cmlr_field fields[3];
    } records[] = {
        {CMLR_OK, 2, {size, green}},
        {CMLR_OK, 3, {green, spare, size}},
        {CMLR_MISSING_COLUMN, 2, {size, spare}},
        {CMLR_MISSING_COLUMN, 2, {size, size}},
        {CMLR_REPEATED_COLUMN, 3, {size, green, size}},
        {CMLR_WRONG_TYPE, 2, {size, {"colour", NULL, 1}}},
        {CMLR_WRONG_TYPE, 2, {{"size", "2", 2}, green}},
        {CMLR_NOT_FINITE, 2, {{"size", NULL, NAN}, green}},
        {CMLR_BAD_ARGUMENT, 3, {size, green, {NULL, NULL, 0}}},
    };
    double p[3];
    for (size_t r = 0; r < COUNT(records); r++) {
        const cmlr_status status =
            cmlr_predict_proba_record(model, records[r].fields, records[r].count, p, 3);
        CHECK(status == records[r].status && (status || !memcmp(p, expected, sizeof p)));
    }
    cmlr_field many[600];
    for (size_t at = 0; at < 600; at++) many[at] = size;
    CHECK(cmlr_predict_proba_record(model, many, 600, p, 3) == CMLR_REPEATED_COLUMN);
    CHECK(cmlr_predict_proba_record(model, many, 1, p, 2) == CMLR_WRONG_SHAPE);
    CHECK(cmlr_predict_proba_record(model, NULL, 1, p, 3) == CMLR_BAD_ARGUMENT);
    CHECK(cmlr_predict_proba_record(model, many, 1, NULL, 3) == CMLR_BAD_ARGUMENT);
    CHECK(cmlr_predict_proba_record(NULL, many, 1, p, 3) == CMLR_BAD_ARGUMENT);
}

static void test_saved_file(const char *path) {
    const double x[] = {2, 0, 1, 0};
    double p[3];
    size_t at;
    cmlr_model *model;
    CHECK(!cmlr_model_load(path, &model) && !strcmp(cmlr_model_class_name(model, 2), "007"));
    CHECK(!cmlr_model_find_feature(model, "size", NULL, &at) && at == 0);
    CHECK(!cmlr_model_find_feature(model, "colour", "green", &at) && at == 2);
    CHECK(!strcmp(cmlr_model_feature_name(model, 3), "colour") &&
          !cmlr_model_feature_name(model, 4));
    CHECK(!strcmp(cmlr_model_feature_level(model, 3), "red") &&
          !cmlr_model_feature_level(model, 0));
    CHECK(cmlr_model_find_feature(model, "colour", NULL, &at) == CMLR_UNKNOWN_NAME);
    CHECK(cmlr_model_find_feature(model, "colour", "pink", &at) == CMLR_UNKNOWN_NAME);
    CHECK(!cmlr_predict_proba_f64(model, x, 1, 4, p, 3));
    CHECK(fabs(p[0] - exp(1.5) / (exp(1.5) + exp(-3) + exp(0.25))) < 1e-15);
    test_records(model, p);
    cmlr_model_free(model);

    unsigned char bytes[4096];
    const size_t size = read_file(path, bytes, sizeof bytes);
    double again[3];
    unsigned char *shifted = NEW(unsigned char, size + 1);
    CHECK(!cmlr_model_load_memory(memcpy(shifted + 1, bytes, size), size, &model));
    free(shifted);
    CHECK(!cmlr_predict_proba_f64(model, x, 1, 4, again, 3) && !memcmp(p, again, sizeof p));
    cmlr_model_free(model);
    for (at = 1; at < size; at++) {
        CHECK(cmlr_model_load_memory(bytes, at, &model) == CMLR_TRUNCATED);
        bytes[at] ^= 4;
        CHECK(cmlr_model_load_memory(bytes, size, &model) != CMLR_OK && !model);
        bytes[at] ^= 4;
    }
}

static void test_saving(const char *saved, const char *scratch) {
    unsigned char expected[4096], found[4096];
    const size_t size = read_file(saved, expected, sizeof expected);
    char path[1024];
    size_t count = 0;
    cmlr_model *model;
    CHECK(!cmlr_model_load(saved, &model) && cmlr_model_ignores_unseen(model));
    CHECK(cmlr_model_save_memory(model, NULL, 0, &count) == CMLR_SHORT_BUFFER && count == size);
    CHECK(cmlr_model_save_memory(model, found, size - 1, &count) == CMLR_SHORT_BUFFER);
    memset(found, 0xFF, sizeof found);
    CHECK(!cmlr_model_save_memory(model, found, size, &count) && count == size);
    CHECK(!memcmp(found, expected, size) && found[size] == 0xFF);

    const int folder = strrchr(scratch, '/') ? (int)(strrchr(scratch, '/') + 1 - scratch) : 0;
    snprintf(path, sizeof path, "%.*scmlr-0.draft", folder, scratch); /* of a killed program */
    FILE *stale = fopen(path, "wb");
    CHECK(stale && fputs("stale", stale) >= 0 && !fclose(stale));
    remove(scratch);
    for (int is_there = 0; is_there < 2; is_there++) {
        CHECK(!cmlr_model_save(model, scratch) && read_file(scratch, found, sizeof found) == size);
        CHECK(!memcmp(found, expected, size));
    }
    CHECK(read_file(path, found, sizeof found) == 5 && !remove(path));

    snprintf(path, sizeof path, "%s/below", scratch);
    CHECK(cmlr_model_save(model, path) == CMLR_CANNOT_WRITE && !remove(scratch));
    CHECK(cmlr_model_save(model, ".") == CMLR_CANNOT_WRITE);
    CHECK(cmlr_model_save(model, "") == CMLR_CANNOT_WRITE);
    CHECK(cmlr_model_save(model, NULL) == CMLR_BAD_ARGUMENT);
    CHECK(cmlr_model_save(NULL, scratch) == CMLR_BAD_ARGUMENT);
    CHECK(cmlr_model_save_memory(NULL, found, size, &count) == CMLR_BAD_ARGUMENT);
    CHECK(cmlr_model_save_memory(model, NULL, size, &count) == CMLR_BAD_ARGUMENT);
    CHECK(cmlr_model_save_memory(model, found, size, NULL) == CMLR_BAD_ARGUMENT);
    cmlr_model_free(model);
}

/* One coefficient in `rarity` is drawn, which decides the layout in memory and in the file. */
static void test_round_trip(size_t K, size_t d, int rarity, int is_float32) {
    const size_t size = K * d;
    double *coef = NEW(double, size + K), *wide = NEW(double, size + K);
    float *narrow = NEW(float, size + K);
    for (size_t at = 0; at < size + K; at++)
        narrow[at] = (float)(coef[at] = rand() % rarity ? 0 : draw());
    cmlr_model *models[2];
    CHECK(!(is_float32 ? cmlr_model_create_f32(narrow, narrow + size, K, d, models)
                       : cmlr_model_create_f64(coef, coef + size, K, d, models)));
    size_t count;
    CHECK(cmlr_model_save_memory(models[0], NULL, 0, &count) == CMLR_SHORT_BUFFER);
    unsigned char *bytes = NEW(unsigned char, count);
    CHECK(!cmlr_model_save_memory(models[0], bytes, count, &count));
    CHECK(!cmlr_model_load_memory(bytes, count, models + 1));
    CHECK(!strcmp(cmlr_model_class_name(models[1], 1), "1"));
    CHECK(cmlr_model_fingerprint(models[0]) == cmlr_model_fingerprint(models[1]));
    for (int m = 0; m < 2; m++) {
        for (size_t at = 0; at < size + K; at++) wide[at] = narrow[at] = 9;
        CHECK(cmlr_model_is_float32(models[m]) == is_float32);
        CHECK(!cmlr_model_coefficients_f64(models[m], wide, wide + size, K, d));
        CHECK(!cmlr_model_coefficients_f32(models[m], narrow, NULL, K, d));
        CHECK(!cmlr_model_coefficients_f32(models[m], NULL, narrow + size, K, d));
        for (size_t at = 0; at < size + K; at++)
            CHECK(wide[at] == coef[at] && narrow[at] == coef[at]);
        cmlr_model_free(models[m]);
    }
    free(coef), free(wide), free(narrow), free(bytes);
}

static void test_questions(const char *saved) {
    const double coef[] = {1e300, 0, 0, 0, 0, 0, 0, 1};
    float narrow[8];
    cmlr_model *named, *bare, *shorter;
    CHECK(!cmlr_model_load(saved, &named) && !cmlr_model_create_f64(coef, NULL, 2, 4, &bare));
    CHECK(!cmlr_model_create_f64(coef, NULL, 2, 3, &shorter));
    CHECK(cmlr_model_fingerprint(named) == UINT64_C(0x8A0E59D4D6536DAB));
    CHECK(cmlr_model_fingerprint(named) != cmlr_model_fingerprint(bare));
    CHECK(cmlr_model_fingerprint(bare) != cmlr_model_fingerprint(shorter));
    CHECK(cmlr_model_coefficients_f32(bare, narrow, NULL, 2, 4) == CMLR_OVERFLOW);
    CHECK(cmlr_model_coefficients_f32(bare, narrow, NULL, 4, 2) == CMLR_WRONG_SHAPE);
    CHECK(cmlr_model_coefficients_f64(NULL, NULL, NULL, 2, 4) == CMLR_BAD_ARGUMENT);
    CHECK(!cmlr_model_fingerprint(NULL) && !cmlr_model_is_float32(NULL));
    CHECK(!cmlr_model_ignores_unseen(NULL) && !cmlr_model_ignores_unseen(bare));
    cmlr_model_free(named), cmlr_model_free(bare), cmlr_model_free(shorter);
}

/* Its model is fitted on km and sky, with -999 and "unknown" for missing values. */
static void test_missing_codes(const char *saved) {
    char path[1024];
    cmlr_model *model;
    snprintf(path, sizeof path, "%.*s-missing-codes.cmlr", (int)strlen(saved) - 5, saved);
    CHECK(!cmlr_model_load(path, &model));
    const cmlr_field records[][2] = {{{"km", NULL, NAN}, {"sky", NULL, NAN}},
                                     {{"km", NULL, -999}, {"sky", "unknown", 0}},
                                     {{"km", NULL, -999}, {"sky", "", 0}},
                                     {{"km", NULL, NAN}, {"sky", NULL, -999}}};
    const double x[] = {-999, NAN, 0};
    double expected[2], p[2];
    CHECK(!cmlr_predict_proba_f64(model, x, 1, 3, expected, 2) && expected[0] > 1e-3);
    for (size_t r = 0; r < COUNT(records); r++)
        CHECK(!cmlr_predict_proba_record(model, records[r], 2, p, 2) &&
              fabs(p[0] - expected[0]) < 1e-12);
    cmlr_model_free(model);
}

void test_model(const char *saved, const char *scratch) {
    const size_t shapes[][2] = {{2, 1}, {2, 90}, {7, 33}, {300, 41}};
    const int rarities[] = {1, 3, 40, 1000000};
    for (size_t s = 0; s < COUNT(shapes); s++)
        for (size_t r = 0; r < 2 * COUNT(rarities); r++)
            test_round_trip(shapes[s][0], shapes[s][1], rarities[r / 2], r % 2);
    test_saved_file(saved);
    test_saving(saved, scratch);
    test_questions(saved);
    test_missing_codes(saved);
}
