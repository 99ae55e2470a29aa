//! The joints of a generated tree.

use std::sync::{Arc, OnceLock};
use std::{any::Any, marker::PhantomData, ops::Deref};

use crate::handle::{Handle, Node};
use crate::{Bus, Direction, Link, Message, Param, ParamValue, Sut};

/// A SUT, bus or message in a generated tree. It derefs to `T`, whose fields are its children, and on to its handle.
///
/// A clone is cheap, and can go to another thread.
pub struct Branch<T>(Arc<Place>, PhantomData<fn() -> T>);

impl<T> Clone for Branch<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone(), PhantomData)
    }
}

impl<T: Make> Deref for Branch<T> {
    type Target = T;

    fn deref(&self) -> &T {
        let made = self.0.made.get_or_init(|| Box::new(T::make(&self.0)));
        made.downcast_ref().expect("a place is in one branch alone")
    }
}

/// An element that has been found on a bench, with those within it.
pub struct Place {
    node: Node,
    children: Vec<Arc<Place>>,
    /// Its struct. That is made on first use and kept without its type, so that the compiler makes no machine code for
    /// the parts of an ICD that a test leaves alone.
    made: OnceLock<Box<dyn Any + Send + Sync>>,
}

impl Place {
    pub(super) fn new(node: Node, children: Vec<Arc<Self>>) -> Arc<Self> {
        Arc::new(Self { node, children, made: OnceLock::new() })
    }
}

/// What can stand for an element.
pub trait Make: Any + Send + Sync {
    /// Makes one.
    fn make(place: &Arc<Place>) -> Self;
}

/// What stands for the element itself.
pub fn own<T: Make>(place: &Arc<Place>) -> T {
    T::make(place)
}

/// What stands for one of its children.
#[inline(never)]
pub fn child<T: Make>(place: &Arc<Place>, index: usize) -> T {
    T::make(&place.children[index])
}

impl<T: Make> Make for Branch<T> {
    fn make(place: &Arc<Place>) -> Self {
        Self(place.clone(), PhantomData)
    }
}

macro_rules! handles {
    ($($handle:ident$(<$($parameter:ident: $bound:ident),*>)?),*) => {$(
        impl$(<$($parameter: $bound + Any + Send + Sync),*>)? Make for $handle$(<$($parameter),*>)? {
            fn make(place: &Arc<Place>) -> Self {
                Self::new(place.node.clone())
            }
        }
    )*};
}

handles!(Sut, Bus<D: Direction>, Link, Message<D: Direction>, Param<T: ParamValue, D: Direction>);
