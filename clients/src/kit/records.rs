//! Declares the JSON objects of a client.

/// Declares structs that are read in one pass, in which a field of an unexpected shape costs only itself.
///
/// It starts with serde's name for the case of the keys. A bare field is a [`Loose`](crate::loose::Loose)
/// value, `field: Other` is one whose objects are `Other`s, and `field = Type` has just that type.
macro_rules! records {
    ($case:tt; $(
        $(#[$meta:meta])*
        $vis:vis struct $name:ident { $($(#[$note:meta])* $field:ident $(: $object:ident)? $(= $exact:ty)?),* $(,)? }
    )*) => {$(
        $(#[$meta])*
        #[derive(Default, serde::Deserialize)]
        #[serde(default, rename_all = $case, bound(deserialize = "'de: 'a"))]
        $vis struct $name<'a> {
            $($(#[$note])* $vis $field: $crate::kit::records!(@type 'a $(: $object)? $(= $exact)?),)*
        }
    )*};
    (@type $life:lifetime) => { $crate::loose::Loose<$life> };
    (@type $life:lifetime : $object:ident) => { $crate::loose::Loose<$life, $object<$life>> };
    (@type $life:lifetime = $exact:ty) => { $exact };
}

pub(crate) use records;
