#pragma once

#include <simdjson.h>

#include <string>

#include "weir/base/error.h"
#include "weir/tensor/tensor.h"

// The "data" of a tensor. JSON has no NaN or infinities, so they travel as the strings "NaN",
// "Infinity" and "-Infinity".
namespace weir::http {

// `data` may be flat, or nested as `shape` says.
Result<Tensor> read_data(DType dtype, Shape shape, simdjson::dom::element data);

// Appends a flat array. Fails for strings that are not UTF-8.
Status append_data(const Tensor& tensor, std::string& out);

void append_float(float value, std::string& out);

// Reads a whole number, written with a point or without, that the type can hold.
bool read_whole(simdjson::dom::element value, std::int64_t& out);
bool read_whole(simdjson::dom::element value, std::uint64_t& out);

// A JSON value as an error message shows it.
std::string describe(simdjson::dom::element value);

}  // namespace weir::http
