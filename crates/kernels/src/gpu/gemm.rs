//! Batched matrix products, by one of three routes.
//!
//! `CVCQA_MATMUL=cubek` chooses cubek's, which need no cuBLAS but are compiled again for each class of
//! shapes. Only its strategy without tensor cores has run. `tiled` gives CUDA the kernel that wgpu uses.

#[cfg(feature = "cuda")]
#[allow(unsafe_code)]
pub(super) mod cublas;
mod strategies;
mod tiled;

use std::sync::LazyLock;

use burn::tensor::DType;

use super::matrix::Matrix;

/// Names the route that replaces the default one.
pub(super) const VARIABLE: &str = "CVCQA_MATMUL";

/// Which operand is read transposed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Layout {
    Plain,
    LeftTransposed,
    RightTransposed,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Route {
    /// NVIDIA's library: the default on CUDA. Other devices take [`Self::Tiled`] instead.
    Cublas,
    /// cubek's kernels, which need no other library but are compiled anew for each class of shapes.
    Cubek,
    /// One kernel for all shapes, without tensor cores, which WGSL cannot use anyway.
    Tiled,
}

/// The route that the environment asks for.
pub(super) static ROUTE: LazyLock<Result<Route, String>> = LazyLock::new(|| {
    let name = std::env::var_os(VARIABLE).unwrap_or_default();
    match name.to_str() {
        Some("" | "cublas") => Ok(Route::Cublas),
        Some("cubek") => Ok(Route::Cubek),
        Some("tiled") => Ok(Route::Tiled),
        _ => Err(format!(
            "{VARIABLE} is {name:?}; give cublas, cubek or tiled"
        )),
    }
});

/// `batch` products of `[m, k]` and `[k, n]`.
#[derive(Debug, Clone, Copy)]
struct Sizes {
    batch: usize,
    m: usize,
    n: usize,
    k: usize,
    layout: Layout,
}

/// Each operand is `batch` matrices, one below the other, and so is the result. The operands have
/// one type, and the result has theirs or `f32`. Sums are in `f32`.
pub(super) fn gemm(
    batch: usize,
    left: &Matrix,
    right: &Matrix,
    layout: Layout,
    dtype: DType,
) -> Matrix {
    let sides = |matrix: &Matrix, transposed: Layout| {
        let rows = matrix.rows() / batch;
        if layout == transposed {
            (matrix.columns(), rows)
        } else {
            (rows, matrix.columns())
        }
    };
    let (m, k) = sides(left, Layout::LeftTransposed);
    let (depth, n) = sides(right, Layout::RightTransposed);
    assert_eq!(k, depth, "the operands of a product fit each other");
    assert_eq!(left.dtype(), right.dtype(), "the operands have one type");
    let sizes = Sizes {
        batch,
        m,
        n,
        k,
        layout,
    };
    let output = left.empty([batch * m, n], dtype);
    let matrices = [left, right, &output];
    match *ROUTE {
        #[cfg(feature = "cuda")]
        Ok(Route::Cublas) if matches!(left.storage().device, cubecl::Device::Cuda(_)) => {
            cublas::multiply(sizes, matrices);
        }
        Ok(Route::Cubek) if strategies::try_multiply(sizes, matrices) => {}
        _ => tiled::multiply(sizes, matrices),
    }
    output
}
