package expr

// UnorderedKey marks a text column whose values look like numbers, dates, times or addresses, so that comparing them by
// letter would mislead. It is a key of the field's metadata. Its value gives the reason, and what the user can do.
const UnorderedKey = "weft.unordered"
