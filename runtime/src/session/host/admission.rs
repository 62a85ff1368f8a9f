//! From a guest's hello to its seat.

use plugsync_cccm::wire::{Decoder, Malformed};
use plugsync_refinery::RoleId;

use super::{Heartbeat, Host, Parting, Stage};
use crate::session::edition::Proof;
use crate::session::frame::{Application, Frame, PROTOCOL};
use crate::session::mail::Cx;
use crate::session::player_key::Occasion;
use crate::session::regulars::KeyHolder;
use crate::session::{Connection, Limits};

impl Host {
    pub(super) fn hear_hello(
        &mut self,
        connection: Connection,
        protocol: u32,
        content: &[u8],
        cx: &mut Cx<'_, '_>,
    ) -> Result<(), Parting> {
        if protocol != PROTOCOL {
            let older = if protocol < PROTOCOL { "client" } else { "server" };
            let versions = format!("the server speaks protocol version {PROTOCOL}, and the client version {protocol}");
            return Err(format!("{versions}; update the {older}'s plugsync").into());
        }
        let application = Decoder::new(content).take_last()?;
        let Some(nonce) = self.seating.nonce_for(&application, connection, cx.now) else {
            return self.welcome(connection, &application, None, cx);
        };
        if let Some(member) = self.members.get_mut(&connection) {
            (member.stage, member.unproven) = (Stage::Proving, Some((nonce, content.into())));
            cx.mail.send(&mut member.line, &Frame::Identify(nonce));
        }
        Ok(())
    }

    pub(super) fn hear_proof(
        &mut self,
        connection: Connection,
        content: &[u8],
        cx: &mut Cx<'_, '_>,
    ) -> Result<(), Parting> {
        let Some(member) = self.members.get_mut(&connection) else { return Ok(()) };
        let (nonce, hello) = member.unproven.take().ok_or(Malformed("a message out of turn"))?;
        let (application, proof): (Application<'_>, _) =
            (Decoder::new(&hello).take_last()?, Decoder::new(content).take_last()?);
        let occasion = Occasion { nonce, binding: member.line.binding, invite: application.pass.secret };
        let Some(holder) = self.seating.regulars.as_ref().and_then(|regulars| regulars.identify(&proof, &occasion))
        else {
            let why =
                "the proof of the player's key was not made for this connection; join with the server's own invite";
            return Err(String::from(why).into());
        };
        self.welcome(connection, &application, Some(holder), cx)
    }

    fn welcome(
        &mut self,
        connection: Connection,
        application: &Application<'_>,
        holder: Option<KeyHolder>,
        cx: &mut Cx<'_, '_>,
    ) -> Result<(), Parting> {
        if let Some(double) = holder.and_then(|it| self.seating.double_of(it.instance?, application, &self.plan)) {
            self.part_with(double, String::from("the same player has joined again").into(), cx);
        }
        let Some(member) = self.members.get_mut(&connection) else { return Ok(()) };
        let seat = self.seating.admit(&member.line, application, holder, &self.plan, &mut self.hosting);
        let (node, plays) = seat.map_err(|problem| problem.to_string())?;

        let is_server = self.seating.is_server(&self.plan, node.workspace());
        member.allowance.limits = if is_server { Limits::TRUSTING } else { self.hosting.limits };
        (member.stage, member.seat, member.heartbeat) = (Stage::Seated, Some((node, plays)), Heartbeat::new(cx.now));
        cx.mail.allow(&member.line, member.allowance.limits);
        let proof = self.proofs.entry((RoleId::of(node), plays)).or_insert_with(|| Proof::new(&self.plan, node, plays));
        let welcome = Frame::Welcome {
            node,
            host: self.seating.host,
            plays: plays.map(|actor| actor.component),
            seed: self.hosting.seed,
            timeout: self.hosting.limits.timeout,
            edition: proof.edition(self.edition, &self.plan),
        };
        cx.mail.send(&mut member.line, &welcome);
        Ok(())
    }
}
