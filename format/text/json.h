// Writes JSON into a buffer, as valid UTF-8 whatever it is given, and safe inside a <script>.
// `key` is a plain ASCII member name, or NULL in an array or at the top.
//
//	struct json json = {.out = console_output()};
//	json_open_object(&json, NULL);
//	json_unsigned(&json, "samples", 3);
//	json_close_object(&json);
//	json_end_line(&json);
#pragma once

#include "format/base/buffer.h"

struct json {
	struct buffer *out;
	bool needs_comma;
};

void json_open_object(struct json *json, const char *key);
void json_close_object(struct json *json);
void json_open_array(struct json *json, const char *key);
void json_close_array(struct json *json);
void json_end_line(struct json *json);

// Start a member whose name comes from a recording; its value then takes a NULL key.
void json_key(struct json *json, struct span key);

void json_text(struct json *json, const char *key, struct span text);
void json_string(struct json *json, const char *key, const char *text); // NULL gives null.
void json_unsigned(struct json *json, const char *key, uint64_t value);
void json_signed(struct json *json, const char *key, int64_t value);
void json_real(struct json *json, const char *key, double value);
void json_bool(struct json *json, const char *key, bool value);

// These are strings, since JavaScript and jq round integers past 2^53.
void json_address(struct json *json, const char *key, uint64_t value); // "0x401000"
void json_id(struct json *json, const char *key, uint64_t value);      // A time or id, in decimal.
void json_signed_id(struct json *json, const char *key, int64_t value);
void json_bytes(struct json *json, const char *key, struct span bytes);
