// Keeps the buffers of an idle connection small, whatever has passed through them.
#pragma once

#include <cstddef>

namespace decant {

// A buffer of up to this size is worth keeping for the next line.
constexpr size_t idle_buffer_bytes = 4'096;

// The memory that a string or a vector has taken.
template <class Buffer>
size_t bytes_taken_by(const Buffer& buffer) {
    return buffer.capacity() * sizeof(typename Buffer::value_type);
}

// Frees the spare room of a large buffer that is mostly empty. One that is growing is left alone.
template <class Buffer>
void free_spare_room(Buffer& buffer) {
    if (bytes_taken_by(buffer) > idle_buffer_bytes && buffer.size() < buffer.capacity() / 4) buffer.shrink_to_fit();
}

template <class Buffer>
void free_buffer(Buffer& buffer) {
    buffer.clear();
    free_spare_room(buffer);
}

}  // namespace decant
