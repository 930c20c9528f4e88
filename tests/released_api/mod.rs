//! A program written against release 0.1.0 (commit 63765db), which names every public item of its
//! libraries. Nothing here runs: the test is that it compiles.
//!
//! **These files are frozen.** If one stops compiling, users' programs will too: restore the item
//! and leave the file alone. The lists were generated from rustdoc's JSON of the release.
//!
//! A function that is generic, is `const` or returns `impl Trait` has no exact pointer type, so it
//! is called from a function with the same signature.

// The signatures are the release's, whatever a lint makes of them here.
#![allow(dead_code, irrefutable_let_patterns)]
#![allow(clippy::extra_unused_lifetimes, clippy::type_complexity)]

use std::marker::PhantomData;
use std::panic::{RefUnwindSafe, UnwindSafe};

trait AutoTraits: Send + Sync + Unpin + UnwindSafe + RefUnwindSafe {}
impl<T: Send + Sync + Unpin + UnwindSafe + RefUnwindSafe> AutoTraits for T {}

fn any<T>() -> T {
    unreachable!("this program is only compiled")
}

/// Gives a value's type in a form that no coercion can change.
fn type_of<T>(_: &T) -> PhantomData<T> {
    PhantomData
}

/// Checks the type of each field. Unless the list ends in `..`, it must also make a whole literal.
macro_rules! fields {
    ($value:ident, $($path:ident)::+, { $($field:ident: $type:ty),+ }) => {
        fields!($value, $($path)::+, { $($field: $type,)+ .. });
        let _ = $($path)::+ { $($field: super::any()),+ };
    };
    ($value:ident, $($path:ident)::+, { .. }) => {
        let _ = matches!($value, $($path)::+ { .. });
    };
    ($value:ident, $($path:ident)::+, { $field:tt: $type:ty, $($rest:tt)+ }) => {
        if let $($path)::+ { $field: field, .. } = &$value {
            let found = super::type_of(field);
            let _: std::marker::PhantomData<$type> = found;
        }
        fields!($value, $($path)::+, { $($rest)+ });
    };
}

macro_rules! structs {
    ($($name:ident $(<$lifetime:lifetime>)? { $($fields:tt)+ })+) => {$(
        const _: () = {
            fn check<'a>(value: $name $(<$lifetime>)?) {
                fields!(value, $name, { $($fields)+ });
            }
        };
    )+};
}

/// Checks a variant's form and fields, or the number that `as` casts it to.
macro_rules! variant {
    ($value:ident, $($path:ident)::+, ) => {
        let _ = $($path)::+;
        let _ = matches!($value, $($path)::+);
    };
    ($value:ident, $($path:ident)::+, = $number:literal) => {
        const _: () = assert!($($path)::+ as isize == $number);
    };
    ($value:ident, $($path:ident)::+, ($($type:ty),+)) => {
        let _: fn($($type),+) -> _ = $($path)::+;
    };
    ($value:ident, $($path:ident)::+, $fields:tt) => {
        fields!($value, $($path)::+, $fields);
    };
}

macro_rules! non_exhaustive_enums {
    ($($name:ident $(<$lifetime:lifetime>)? {
        $($variant:ident $(= $number:literal)? $(($($tuple:tt)+))? $({ $($fields:tt)+ })?),+
    })+) => {$(
        const _: () = {
            fn check<'a>(_value: $name $(<$lifetime>)?) {
                $(variant! {
                    _value, $name::$variant, $(= $number)? $(($($tuple)+))? $({ $($fields)+ })?
                })+
            }
        };
    )+};
}

/// Also checks that a `match` needs no other arm.
macro_rules! exhaustive_enums {
    ($($name:ident {
        $($variant:ident $(= $number:literal)? $(($($tuple:tt)+))? $({ $($fields:tt)+ })?),+
    })+) => {$(
        non_exhaustive_enums! {
            $name { $($variant $(= $number)? $(($($tuple)+))? $({ $($fields)+ })?),+ }
        }
        const _: fn($name) = |value| match value {
            $($name::$variant { .. } => (),)+
        };
    )+};
}

macro_rules! implements {
    ($($type:ty: $($bound:path),+;)+) => {
        fn implementations<'a>() {$({
            fn check<'a, T: $($bound +)+>() {}
            check::<$type>();
        })+}
    };
}

macro_rules! constants {
    ($($path:path: $type:ty;)+) => {
        $(const _: $type = $path;)+
    };
}

macro_rules! functions {
    ($($path:path: $type:ty;)+) => {
        fn signatures<'a>() {
            $(let _: $type = $path;)+
        }
    };
}

mod attacks;
mod cvc;
mod data;
mod datasets;
mod engine;
mod kernels;
mod metrics;
mod models;
