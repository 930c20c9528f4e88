//! A matrix in a GPU's memory.

use std::collections::VecDeque;
use std::sync::{Mutex, MutexGuard, PoisonError};

use burn::backend::cubecl::dtype_to_storage_type;
use burn::tensor::{DType, Shape};
use burn_cubecl::kernel::into_contiguous;
use burn_cubecl::tensor::CubeTensor;
use cubecl::client::Client;
use cubecl::prelude::*;
use cubecl::server::Handle;

use super::grid::{BY_ELEMENT, for_elements, own_element};

/// More tables than one pass uses, on each of several GPUs.
const REMEMBERED_UPLOADS: usize = 64;

type Uploads = VecDeque<(Vec<u32>, Matrix)>;

/// `[rows, columns]` with no gap between rows, which burn's own tensors may have. Clones share memory.
#[derive(Debug, Clone)]
pub(crate) struct Matrix(CubeTensor);

impl Matrix {
    /// A vector becomes one row.
    pub(super) fn new(storage: CubeTensor) -> Self {
        let matrix = Self(into_contiguous(storage));
        let columns = matrix.0.meta.shape()[matrix.0.meta.num_dims() - 1];
        let shape = [matrix.len() / columns, columns];
        matrix.reshape(shape)
    }

    pub(super) fn into_storage(self) -> CubeTensor {
        self.0
    }

    /// Its memory under a shape of any rank.
    pub(super) fn view<const D: usize>(&self, shape: [usize; D]) -> CubeTensor {
        self.beside(self.0.handle.clone(), shape, self.dtype())
    }

    pub(super) fn reshape(self, shape: [usize; 2]) -> Self {
        Self(self.view(shape))
    }

    pub(super) fn shape(&self) -> [usize; 2] {
        [self.rows(), self.columns()]
    }

    pub(super) fn rows(&self) -> usize {
        self.0.meta.shape()[0]
    }

    pub(super) fn columns(&self) -> usize {
        self.0.meta.shape()[1]
    }

    pub(super) fn len(&self) -> usize {
        self.0.meta.num_elements()
    }

    pub(super) fn dtype(&self) -> DType {
        self.0.dtype
    }

    /// Its type, as a kernel takes it.
    pub(super) fn element(&self) -> ElemType {
        dtype_to_storage_type(self.0.dtype)
    }

    pub(super) fn client(&self) -> &Client {
        &self.0.client
    }

    #[cfg(feature = "cuda")]
    pub(super) fn storage(&self) -> &CubeTensor {
        &self.0
    }

    /// Its elements, as a kernel takes them.
    pub(super) fn arg(&self) -> BufferArg {
        self.0.clone().into_buffer_arg()
    }

    /// An unwritten matrix on the same device.
    pub(super) fn empty(&self, shape: [usize; 2], dtype: DType) -> Self {
        let handle = self.client().empty(shape[0] * shape[1] * dtype.size());
        Self(self.beside(handle, shape, dtype))
    }

    pub(super) fn empty_like(&self) -> Self {
        self.empty(self.shape(), self.dtype())
    }

    /// As [`Self::empty_like`] if `is_needed`, and else a stand-in for an argument that is not used.
    pub(super) fn empty_like_if(&self, is_needed: bool) -> Self {
        let shape = if is_needed { self.shape() } else { [1, 2] };
        self.empty(shape, self.dtype())
    }

    /// A row of 32-bit values on the same device.
    pub(super) fn upload(&self, values: &[u32]) -> Self {
        let bytes = bytemuck::cast_slice(values);
        let handle = self.client().create_from_slice(bytes);
        Self(self.beside(handle, [1, values.len()], DType::U32))
    }

    /// As [`Self::upload`], for a table that every layer asks for, such as a batch's lengths.
    pub(super) fn upload_once(&self, values: &[u32]) -> Self {
        let mut uploads = uploads();
        let known = uploads
            .iter()
            .position(|(known, table)| table.0.device == self.0.device && known == values);
        let entry = known.and_then(|place| uploads.remove(place));
        let entry = entry.unwrap_or_else(|| (values.to_vec(), self.upload(values)));
        let table = entry.1.clone();
        uploads.push_front(entry);
        uploads.truncate(REMEMBERED_UPLOADS);
        table
    }

    pub(super) fn cast(self, dtype: DType) -> Self {
        if self.dtype() == dtype {
            return self;
        }
        self.copy_as(dtype)
    }

    /// Itself if nothing else refers to its memory, and else a copy.
    pub(super) fn into_unshared(self) -> Self {
        if self.0.can_mut() {
            return self;
        }
        self.copy_as(self.dtype())
    }

    /// Adds a matrix of the same size and type in place.
    pub(super) fn add(&mut self, other: &Self) {
        add::launch(
            self.client(),
            for_elements(self.len()),
            BY_ELEMENT,
            self.arg(),
            other.arg(),
            self.len(),
            self.element(),
        );
    }

    fn copy_as(&self, dtype: DType) -> Self {
        let output = self.empty(self.shape(), dtype);
        convert::launch(
            self.client(),
            for_elements(self.len()),
            BY_ELEMENT,
            self.arg(),
            output.arg(),
            self.len(),
            [self.element(), output.element()],
        );
        output
    }

    fn beside<const D: usize>(
        &self,
        handle: Handle,
        shape: [usize; D],
        dtype: DType,
    ) -> CubeTensor {
        let client = self.0.client.clone();
        let device = self.0.device.clone();
        CubeTensor::new_contiguous(client, device, Shape::new(shape), handle, dtype)
    }
}

/// The latest tables, newest first.
pub(super) fn uploads() -> MutexGuard<'static, Uploads> {
    static UPLOADS: Mutex<Uploads> = Mutex::new(VecDeque::new());
    UPLOADS.lock().unwrap_or_else(PoisonError::into_inner)
}

#[cube(launch)]
fn convert<I: Float, O: Float>(
    input: &[I],
    output: &mut [O],
    length: usize,
    #[define(I, O)] _elements: [ElemType; 2],
) {
    let at = own_element();
    if at < length {
        output[at] = O::cast_from(input[at]);
    }
}

#[cube(launch)]
fn add<F: Float>(sums: &mut [F], terms: &[F], length: usize, #[define(F)] _element: ElemType) {
    let at = own_element();
    if at < length {
        sums[at] = F::cast_from(f32::cast_from(sums[at]) + f32::cast_from(terms[at]));
    }
}
