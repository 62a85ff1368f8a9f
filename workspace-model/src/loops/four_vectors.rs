//! SIMD arithmetic on four consecutive vectors of a column.

use std::ops::{Add, Sub};

use fearless_simd::f64x4;
use fearless_simd::prelude::*;
use glam::DVec3;

/// The twelve components in their order in memory. The compiler's own vectorization sorts every operand by axis, which
/// costs more than the arithmetic. Here only a length needs that.
#[derive(Clone, Copy)]
pub struct FourVectors<S: Simd>(f64x4<S>, f64x4<S>, f64x4<S>);

impl<S: Simd> FourVectors<S> {
    /// Reads four vectors.
    #[inline(always)]
    pub fn load(simd: S, [a, b, c, d]: &[DVec3; 4]) -> Self {
        Self(
            f64x4::simd_from(simd, [a.x, a.y, a.z, b.x]),
            f64x4::simd_from(simd, [b.y, b.z, c.x, c.y]),
            f64x4::simd_from(simd, [c.z, d.x, d.y, d.z]),
        )
    }

    /// Writes the four vectors.
    #[inline(always)]
    pub fn store(self, [a, b, c, d]: &mut [DVec3; 4]) {
        [a.x, a.y, a.z, b.x] = *self.0;
        [b.y, b.z, c.x, c.y] = *self.1;
        [c.z, d.x, d.y, d.z] = *self.2;
    }

    /// Multiplies each vector by its own factor.
    #[inline(always)]
    pub fn scaled(self, factors: f64x4<S>) -> Self {
        let (simd, [a, b, c, d]) = (factors.simd, *factors);
        Self(
            self.0 * f64x4::simd_from(simd, [a, a, a, b]),
            self.1 * f64x4::simd_from(simd, [b, b, c, c]),
            self.2 * f64x4::simd_from(simd, [c, d, d, d]),
        )
    }

    /// Bit for bit what [`DVec3::length_squared`] gives for each vector.
    #[inline(always)]
    pub fn lengths_squared(self) -> f64x4<S> {
        let simd = self.0.simd;
        let [ax, ay, az, bx] = *(self.0 * self.0);
        let [by, bz, cx, cy] = *(self.1 * self.1);
        let [cz, dx, dy, dz] = *(self.2 * self.2);
        f64x4::simd_from(simd, [ax, bx, cx, dx])
            + f64x4::simd_from(simd, [ay, by, cy, dy])
            + f64x4::simd_from(simd, [az, bz, cz, dz])
    }
}

impl<S: Simd> Add for FourVectors<S> {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self(self.0 + other.0, self.1 + other.1, self.2 + other.2)
    }
}

impl<S: Simd> Sub for FourVectors<S> {
    type Output = Self;

    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        Self(self.0 - other.0, self.1 - other.1, self.2 - other.2)
    }
}
