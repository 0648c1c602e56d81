// The shapes of tokens. Each function gives the length of the token that starts `text`, or 0.
#pragma once

#include <string>
#include <string_view>

namespace decant {

// Blanks and comments.
size_t gap_length(std::string_view text);
// A word may have dots inside, as in sys.rejects.
size_t word_length(std::string_view text);
size_t number_length(std::string_view text);
// Digits and letters that are not a number. Whether they are a duration is for the binder to say.
size_t duration_length(std::string_view text);
// Inside, a doubled quote stands for one.
size_t quoted_length(std::string_view text, char quote);
std::string unquote(std::string_view token);
// Quotes text as 'text', so that the language reads it back.
std::string string_literal(std::string_view text);
// Quotes a name as "name".
std::string quoted_name(std::string_view name);

// " SINCE ..." for a duration or a time; empty if `since` is.
std::string since_clause(std::string_view since);

// The same tokens on one line, with no comments.
std::string normal_form(std::string_view text);

// Finds where statements end in text that arrives in pieces.
class StatementSplitter {
public:
    // The length up to and including the first semicolon that ends a statement, or 0 if `piece` has none.
    size_t scan(std::string_view piece);

private:
    char inside_ = 0;  // The character that ends the present string, name or comment.
    bool after_dash_ = false;
};

}  // namespace decant
