//! Matrix products by cuBLAS, in order with cubecl's launches.
//!
//! Launches wait in a queue for the device's thread, so a product is queued too. cubecl keeps its
//! stream private, so the product runs on a stream of ours, between two events of the whole context.

use std::cell::OnceCell;
use std::ffi::c_void;
use std::sync::{Mutex, PoisonError};

use burn::tensor::DType;
use cubecl::cuda::CudaRuntime;
use cubecl::server::ServerStorage;
use cubecl_common::device_handle::DeviceHandle;
use cubecl_environment::stream::StreamId;
use cubecl_runtime::runtime::Runtime;
use cudarc::cublas::sys::{cublasComputeType_t, cublasGemmAlgo_t, cublasOperation_t, cudaDataType};
use cudarc::cublas::{result as blas, sys::cublasHandle_t};
use cudarc::driver::result::{ctx, event, memset_d8_async, stream};
use cudarc::driver::sys::{self, CUcontext, CUevent, CUstream};

use super::{Layout, ROUTE, Route, Sizes, VARIABLE};
use crate::gpu::matrix::Matrix;

/// CUDA 12.5 brought the events of a whole context.
const OLDEST_DRIVER: i32 = 12_050;
/// A value that is made of these bytes is NaN in every floating-point type.
const NAN_BYTE: u8 = 0xff;

type Server = <CudaRuntime as Runtime>::Server;
type Failure = Box<dyn std::error::Error>;

/// The first error on a device's thread. cubecl offers no way to attach one to a buffer.
static FAILURE: Mutex<Option<String>> = Mutex::new(None);

thread_local! {
    /// Used only on a device's thread, so each GPU has its own.
    static SESSION: OnceCell<Result<Session, String>> = const { OnceCell::new() };
}

/// Says which of CUDA's libraries is missing or too old. The driver is known to be there.
pub(in crate::gpu) fn check_libraries() -> Result<(), String> {
    let missing = |library: &str| {
        format!(
            "the CUDA toolkit's library {library} was not found; \
             add its folder to LD_LIBRARY_PATH, or to PATH on Windows"
        )
    };
    // SAFETY: this loads NVIDIA's library, as the first kernel would.
    if !unsafe { cudarc::nvrtc::sys::is_culib_present() } {
        return Err(missing("nvrtc"));
    }
    if *ROUTE != Ok(Route::Cublas) {
        return Ok(());
    }
    let way_round = format!("or set {VARIABLE}=cubek to do without cuBLAS");
    // SAFETY: this loads NVIDIA's library, as the first product would.
    if !unsafe { cudarc::cublas::sys::is_culib_present() } {
        return Err(format!("{}, {way_round}", missing("cublas")));
    }
    let mut version = 0;
    // SAFETY: the pointer is to a live integer.
    let asked = unsafe { sys::cuDriverGetVersion(&raw mut version) }.result();
    if asked.is_err() || version < OLDEST_DRIVER {
        return Err(format!(
            "NVIDIA's driver is older than CUDA 12.5; update it, {way_round}"
        ));
    }
    Ok(())
}

/// The error of a product that has failed since the last call.
pub(in crate::gpu) fn take_failure() -> Option<String> {
    FAILURE
        .lock()
        .unwrap_or_else(PoisonError::into_inner)
        .take()
}

pub(super) fn multiply(sizes: Sizes, matrices: [&Matrix; 3]) {
    let [left, _, output] = matrices;
    let dtypes = [left.dtype(), output.dtype()];
    let output_bytes = output.len() * output.dtype().size();
    let bindings = matrices.map(|matrix| matrix.storage().handle.clone().binding());
    let stream_id = StreamId::current();
    let device = DeviceHandle::<Server>::new(left.client().service_id().device);
    device.submit(move |server| {
        // This makes the context current, and may put work on cubecl's stream, so it comes first.
        // The memory pool may move a buffer later, so no address is kept.
        let resources =
            bindings.map(|binding| ServerStorage::get_resource(server, binding, stream_id));
        let [left, right, output] = resources.each_ref().map(|resource| match resource {
            Ok(resource) => Ok(resource.resource().ptr),
            Err(error) => Err(error.to_string()),
        });
        let run = |session: &Session| {
            let output = output?;
            session.in_order(|| {
                let product = || session.multiply(sizes, dtypes, [left?, right?, output]);
                product().inspect_err(|_| {
                    // Whoever reads the output without asking for failures must not get old values.
                    // SAFETY: the output is a live allocation of this size.
                    unsafe { memset_d8_async(output, NAN_BYTE, output_bytes, session.stream) }.ok();
                })
            })
        };
        let outcome = SESSION.with(|session| {
            let start = || Session::new().map_err(|error| error.to_string());
            run(session.get_or_init(start).as_ref().map_err(String::clone)?)
        });
        if let Err(error) = outcome {
            let mut failure = FAILURE.lock().unwrap_or_else(PoisonError::into_inner);
            failure.get_or_insert(format!("cuBLAS: {error}"));
        }
    });
}

/// What a device's products need. It lasts as long as the process.
struct Session {
    context: CUcontext,
    stream: CUstream,
    before: CUevent,
    after: CUevent,
    blas: cublasHandle_t,
}

impl Session {
    fn new() -> Result<Self, Failure> {
        let event = || event::create(sys::CUevent_flags::CU_EVENT_DISABLE_TIMING);
        let session = Self {
            context: ctx::get_current()?.ok_or("there is no CUDA context")?,
            stream: stream::create(stream::StreamKind::NonBlocking)?,
            before: event()?,
            after: event()?,
            blas: blas::create_handle()?,
        };
        // SAFETY: the handle and the stream were just made, and are never destroyed.
        unsafe { blas::set_stream(session.blas, session.stream.cast())? };
        Ok(session)
    }

    /// Puts `work` on our stream after all that the context holds, and before all that it gets later.
    fn in_order(&self, work: impl FnOnce() -> Result<(), Failure>) -> Result<(), Failure> {
        // SAFETY: the context, the stream and the events are never destroyed. A wait takes an event
        // as it is at the call, so the next product may record it again.
        unsafe {
            sys::cuCtxRecordEvent(self.context, self.before).result()?;
            sys::cuStreamWaitEvent(self.stream, self.before, 0).result()?;
        }
        let outcome = work();
        // SAFETY: as above.
        unsafe {
            event::record(self.after, self.stream)?;
            sys::cuCtxWaitEvent(self.context, self.after).result()?;
        }
        outcome
    }

    /// Takes the types of the operands and of the output, and the addresses of all three.
    fn multiply(
        &self,
        sizes: Sizes,
        dtypes: [DType; 2],
        addresses: [u64; 3],
    ) -> Result<(), Failure> {
        let Sizes { batch, m, n, k, .. } = sizes;
        let [left_stride, right_stride, output_stride] =
            [m * k, k * n, m * n].map(|all| all as i64);
        let [batch, m, n, k] = [batch, m, n, k].map(i32::try_from);
        let [batch, m, n, k] = [batch?, m?, n?, k?];
        let [left, right, output] = addresses.map(|address| address as *mut c_void);
        let (left_operation, left_pitch) = match sizes.layout {
            Layout::LeftTransposed => (cublasOperation_t::CUBLAS_OP_T, m),
            _ => (cublasOperation_t::CUBLAS_OP_N, k),
        };
        let (right_operation, right_pitch) = match sizes.layout {
            Layout::RightTransposed => (cublasOperation_t::CUBLAS_OP_T, k),
            _ => (cublasOperation_t::CUBLAS_OP_N, n),
        };
        let [operand_type, output_type] = dtypes.map(|dtype| match dtype {
            DType::BF16 => cudaDataType::CUDA_R_16BF,
            DType::F16 => cudaDataType::CUDA_R_16F,
            _ => cudaDataType::CUDA_R_32F,
        });
        let arithmetic = match dtypes[0] {
            DType::F32 => cublasComputeType_t::CUBLAS_COMPUTE_32F_FAST_TF32,
            _ => cublasComputeType_t::CUBLAS_COMPUTE_32F,
        };
        let [one, zero] = [&1f32, &0f32].map(|scalar| std::ptr::from_ref(scalar).cast());
        // cuBLAS is column-major, so it is asked for outputᵀ = rightᵀ · leftᵀ.
        // SAFETY: the addresses are of live allocations of these sizes, used in the stream's order.
        unsafe {
            blas::gemm_strided_batched_ex(
                self.blas,
                right_operation,
                left_operation,
                n,
                m,
                k,
                one,
                right,
                operand_type,
                right_pitch,
                right_stride,
                left,
                operand_type,
                left_pitch,
                left_stride,
                zero,
                output,
                output_type,
                n,
                output_stride,
                batch,
                arithmetic,
                cublasGemmAlgo_t::CUBLAS_GEMM_DFALT,
            )?;
        }
        Ok(())
    }
}
