//! The joints of a generated tree.

use std::sync::{Arc, OnceLock};
use std::{any::Any, marker::PhantomData, ops::Deref};

use crate::handle::{Handle, Node};
use crate::{Bus, Direction, Link, Message, Param, ParamValue, Sut};

/// A SUT, bus or message in a generated tree. It derefs to `T`, whose fields are its children, and on to its handle.
///
/// A clone is cheap, and can go to another thread.
pub type Branch<T> = Children<dyn Of<T>>;

/// What a [`Branch`] is made of.
pub struct Children<Name: ?Sized>(Place, PhantomData<fn(&Name)>);

/// Names a type without containing it. Otherwise a debug build would describe every struct and enum of the ICD to the
/// debugger, which can take a quarter of its time.
pub trait Of<T> {}

impl<T> Clone for Branch<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone(), PhantomData)
    }
}

impl<T: Make + Any + Send + Sync> Deref for Branch<T> {
    type Target = T;

    fn deref(&self) -> &T {
        let made = self.0.0.made.get_or_init(|| Box::new(T::make(&self.0)));
        made.downcast_ref().expect("a place is in one branch alone")
    }
}

/// An element that has been found on a bench, with those within it.
#[derive(Clone)]
pub struct Place(Arc<Found>);

struct Found {
    node: Node,
    children: Vec<Place>,
    /// Its struct. That is made on first use and kept without its type, so that the compiler makes no machine code for
    /// the parts of an ICD that a test leaves alone.
    made: OnceLock<Box<dyn Any + Send + Sync>>,
}

impl Place {
    pub(super) fn new(node: Node, children: Vec<Self>) -> Self {
        Self(Arc::new(Found { node, children, made: OnceLock::new() }))
    }

    /// Not part of [`plain`], which is compiled anew for each message of an ICD.
    fn nth(&self, nth: usize) -> &Self {
        nth.checked_sub(1).map_or(self, |index| &self.0.children[index])
    }
}

/// What can stand for an element.
pub trait Make {
    /// Makes one.
    fn make(place: &Place) -> Self;
}

/// What stands for the `nth` child of an element, counting from 1, or with 0 for the element itself.
#[inline(never)]
pub fn plain<T: Make>(place: &Place, nth: usize) -> T {
    T::make(place.nth(nth))
}

/// The same within the type that adds the faults of its bus type.
pub fn wrapped<T: Deref<Target: Make + Sized> + From<T::Target>>(place: &Place, nth: usize) -> T {
    plain::<T::Target>(place, nth).into()
}

impl<T> Make for Branch<T> {
    fn make(place: &Place) -> Self {
        Self(place.clone(), PhantomData)
    }
}

macro_rules! handles {
    ($($handle:ident$(<$($parameter:ident: $bound:ident),*>)?),*) => {$(
        impl$(<$($parameter: $bound),*>)? Make for $handle$(<$($parameter),*>)? {
            fn make(place: &Place) -> Self {
                Self::new(place.0.node.clone())
            }
        }
    )*};
}

handles!(Sut, Bus<D: Direction>, Link, Message<D: Direction>, Param<T: ParamValue, D: Direction>);
