//! What a field is, and an object in the form in which it is compared.
